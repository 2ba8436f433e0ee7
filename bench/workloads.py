"""Packages to install: generated, varied, and the same on every run."""

import functools
import itertools
import json
import random
import re

from bench.snippets import NOTABLE, PLAIN, WORDS
from tests.support.builders import extension, package

FAN_OUT = 8
NOTABLE_SHARE = 0.25


@functools.cache
def typescript_package(name, modules, size, version="1.0.0", notable=NOTABLE_SHARE):
    """About `size` bytes in `modules` files, all reached by imports, plus a manifest and README."""
    chance, serial = random.Random(f"{name}@{version}"), itertools.count(100)
    paths = [
        f"src/{chance.choice(WORDS)}/{chance.choice(WORDS)}-{n}.ts" for n in range(modules - 1)
    ]
    entry = f'import {{ total }} from "./{paths[0]}";\n' + extension(
        {name: version},
        tools=[name.replace("-", "_")],
        body='pi.on("session_start", async () => void total());',
    )
    readme = f"# {name}\n\n{' '.join(chance.choices(WORDS, k=120))}\n"
    files = package(name, version, {"index.ts": entry, "README.md": readme}, license="MIT")

    weights = [chance.lognormvariate(0, 0.6) for _ in paths]
    written = sum(map(len, files.values()))
    per_weight, goal = (size - written) / sum(weights), written
    for number, (path, weight) in enumerate(zip(paths, weights, strict=True)):
        goal += weight * per_weight
        first_child = number * FAN_OUT + 1
        children = paths[first_child : first_child + FAN_OUT]
        files[path] = _module(children, goal - written, notable, chance, serial)
        written += len(files[path].encode())
    return files


def _module(children, size, notable, chance, serial):
    text = "".join(
        f'import {{ total as total{n} }} from "../{child.removeprefix("src/")}";\n'
        for n, child in enumerate(children)
    )
    terms = ["1", *(f"total{n}()" for n in range(len(children)))]
    parts = [f"\nexport const total = (): number => {' + '.join(terms)};\n"]
    if chance.random() < notable:
        imports, code = chance.choice(NOTABLE)
        text = f"{imports}\n{text}"
        parts.append(_fill(code, chance, serial))
    while len(text) + sum(map(len, parts)) < size:
        parts.append(_fill(chance.choice(PLAIN), chance, serial))
    # A finding may lie anywhere in its module.
    chance.shuffle(parts)
    return text + "".join(parts)


def _fill(snippet, chance, serial):
    words = dict(zip("abcd", chance.sample(WORDS, 4), strict=True))
    words |= {key.upper(): word.title() for key, word in words.items()} | {"n": str(next(serial))}
    return re.sub("@([a-dA-Dn])", lambda match: words[match[1]], snippet)


def typical(version="1.0.0"):
    return typescript_package("typical", modules=20, size=160_000, version=version)


def at_the_limits(notable=NOTABLE_SHARE):
    return typescript_package(
        "at-the-limits" if notable else "plain-limits", 1992, 4_800_000, notable=notable
    )


def collection(count):
    """Packages of 3 to 9 modules and 12 to 36 KB."""
    sizes = [3 + number % 7 for number in range(count)]
    return [typescript_package(f"tool-{n:03}", size, size * 4000) for n, size in enumerate(sizes)]


@functools.cache
def with_dependencies(count):
    """A package, and the libraries that it loads: ten directly, and the others through those."""

    def needs(numbers):
        return {f"library-{n}": "^1.0.0" for n in numbers if n < count}

    def library(number):
        dependencies = needs([*range(10 + number * 3, 13 + number * 3)])
        if number < count // 2:
            dependencies |= needs([count - 1 - number % 5])
        chance = random.Random(number)
        parts = {
            f"lib/part-{n}.js": f"module.exports = {json.dumps(chance.choices(WORDS, k=300))};\n"
            for n in range(28)
        }
        required = [*dependencies, *(f"./{path}" for path in parts)]
        index = "".join(f'exports["{each}"] = require("{each}");\n' for each in required)
        files = {"index.ts": None, "index.js": index, **parts}
        return package(f"library-{number}", "1.2.0", files, pi=None, dependencies=dependencies)

    direct = needs(range(10))
    entry = "".join(f'import "{name}";\n' for name in direct) + extension({"dependent": "1.0.0"})
    root = package("dependent", files={"index.ts": entry}, dependencies=direct)
    return root, [library(number) for number in range(count)]
