import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from seamflow_golden.spec.config import Config
from seamflow_sim import cache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEAMFLOW_CACHE", str(tmp_path))


def test_runs_at_the_same_time_share_one_build(tmp_path):
    made = []

    def make(folder):
        made.append(folder)
        time.sleep(0.1)
        (folder / "product").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: (cache.folder("a", "b", make) / "product").read_text(), range(4)))
    assert found == ["whole"] * 4
    assert made == [tmp_path / "a" / "b"]


def test_an_interrupted_build_is_made_again_from_nothing():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.folder("a", "b", interrupted)
    folder = cache.folder("a", "b", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists() and not (folder / "half").exists()


def test_the_design_key_follows_the_configuration():
    config = Config.preset()
    assert cache.design_key(config) == cache.design_key(Config.preset())
    assert cache.design_key(config) != cache.design_key(config.replace({"hardware.sweeps": 2}))
