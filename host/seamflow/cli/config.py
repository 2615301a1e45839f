"""seamflow config"""

from seamflow.cli.options import ConfigFile, Preset, load_config


def config(preset: Preset = None, config_file: ConfigFile = None) -> None:
    """Print the configuration as commented TOML, to save, edit and pass to --config."""
    print(load_config(preset, config_file).to_toml(), end="")
