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
    """Fetch Verilator, and Icarus where it is built, from conda-forge, unless new enough ones are on PATH."""
    from seamflow_sim.tools import install

    install()
    _list()


def _list() -> None:
    from importlib import metadata

    from seamflow_sim import cache
    from seamflow_sim.tools import OLDEST, how_to_get, locate

    for name, oldest in OLDEST.items():
        tool = locate(name)
        if tool:
            print(f"{name:14} {tool.version:18} {tool.path}")
        else:
            print(f"{name:14} missing: needs {oldest} or later; {how_to_get(name)}")
    for name in ("yosys", "nextpnr-ecp5", "nextpnr-ice40"):
        print(f"{name:14} {metadata.version(f'yowasp-{name}'):18} Python package yowasp-{name}")
    print(f"Builds are kept in {cache.root()}")
