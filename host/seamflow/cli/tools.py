"""`seamflow tools`: show the external tools, and fetch the missing ones."""

import typer

tools = typer.Typer(rich_markup_mode=None)


@tools.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show the tools found; `seamflow tools install` fetches the rest."""
    if not context.invoked_subcommand:
        _list()


@tools.command()
def install() -> None:
    """Fetch Verilator and Icarus from conda-forge (1.3 GB), unless new enough ones are on PATH."""
    from seamflow_sim.tools import install

    install()
    _list()


def _list() -> None:
    from importlib import metadata

    from seamflow_sim import cache
    from seamflow_sim.tools import OLDEST, locate

    for name, oldest in OLDEST.items():
        tool = locate(name)
        missing = f"missing: needs {oldest} or later; run `seamflow tools install`"
        print(f"{name:14} {f'{tool.version:18} {tool.path}' if tool else missing}")
    for name in ("yosys", "nextpnr-ecp5", "nextpnr-ice40"):
        print(f"{name:14} {metadata.version(f'yowasp-{name}'):18} Python package yowasp-{name}")
    print(f"Builds are kept in {cache.root()}")
