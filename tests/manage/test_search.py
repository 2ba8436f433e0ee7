import pytest

from tests.support.builders import package
from tests.support.server import closed_url


@pytest.fixture
def catalogue(npm, registry):
    for name, description in (
        ("theme-kit", "A theme theme"),
        ("theme", "Colours"),
        ("my-theme", ""),
    ):
        npm.publish(package(name, description=description, keywords=["pi-package"]))
    npm.publish(package("theme-for-vim", keywords=["vim"]))
    registry.publish(
        "acme/night",
        package("night"),
        description="暗色主题，提交信息用中文 Git",
        keywords=["theme"],
    )
    registry.publish("acme/theme-gone", package("gone"))
    registry.yank("acme/theme-gone", "1.0.0")


def sources(result):
    return [hit["source"] for hit in result.json]


def test_both_sides_are_ranked_together_with_the_exact_name_first(box, catalogue):
    box.pipkg("install", "npm:my-theme@1.0.0")
    found = box.pipkg("search", "THEME", "--json")
    first, *middle, last = sources(found)
    assert (first, sorted(middle), last) == (
        "npm:theme",
        ["npm:my-theme", "npm:theme-kit"],
        "registry:acme/night",
    )
    assert [hit["name"] for hit in found.json if hit["installed"]] == ["my-theme"]
    assert sources(box.pipkg("search", "theme", "--from", "registry", "--json")) == [last]


@pytest.mark.parametrize("words", ["主题", "中文提交信息", "ＧＩＴ主题"])
def test_chinese_text_is_found(box, catalogue, words):
    assert sources(box.pipkg("search", words, "--json")) == ["registry:acme/night"]


def test_one_side_answers_when_the_other_is_down(box, catalogue):
    down = {"npm_config_registry": closed_url(), "PIPKG_REGISTRY": closed_url()}
    for variable, side in zip(down, ("registry:", "npm:"), strict=True):
        result = box.pipkg("search", "theme", "--json", env={variable: down[variable]})
        assert "was not searched" in result.err
        assert sources(result)[0].startswith(side)
    box.pipkg("search", "theme", env=down, code=1)


def test_a_repeated_search_asks_no_server(box, catalogue, registry):
    first = box.pipkg("search", "theme").out
    assert (
        box.pipkg("search", "theme", "--offline").out == box.pipkg("search", "theme").out == first
    )
    assert len(registry.requests) == 1


def test_a_miss_looks_past_the_cache(box, catalogue, registry):
    assert sources(box.pipkg("search", "fresh", "--json")) == []
    registry.publish("acme/fresh", package("fresh"))
    assert sources(box.pipkg("search", "fresh", "--json")) == ["registry:acme/fresh"]


def test_a_cut_list_says_how_to_see_the_rest(box, registry):
    for name in ("lamp", "lamp-two"):
        registry.publish(f"acme/{name}", package(name))
    said = box.pipkg("search", "lamp", "--from=registry", "--limit=1").err
    assert said == "1 more package matches; `--limit 2` shows all.\n"
