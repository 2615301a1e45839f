"""seamflow config"""

from seamflow.cli.options import Changes, ConfigFile, Preset, load_config


def config(preset: Preset = None, config_file: ConfigFile = None, changes: Changes = None) -> None:
    """Print the configuration as commented TOML, for --config."""
    print(load_config(preset, config_file, changes).to_toml(), end="")
