import argparse
from collections.abc import Iterator

from pipkg.base.errors import UsageError
from pipkg.cli.options import Args, Parser, open_workspace
from pipkg.package.waivers import WAIVERS

SHAPE = None
EXAMPLES = """
eval "$(pipkg completion bash)"    # in ~/.bashrc
eval "$(pipkg completion zsh)"     # in ~/.zshrc, after compinit
pipkg completion fish | source     # in ~/.config/fish/config.fish
"""
# Each shell only passes the words on, so all three complete alike and never go out of date.
_SCRIPTS = {
    "bash": """\
_pipkg() {
  local IFS=$'\\n' word=${COMP_WORDS[COMP_CWORD]}
  local line="${COMP_WORDS[*]:1:COMP_CWORD-1}"
  COMPREPLY=($(pipkg completion --after="$line" --word="$word" 2>/dev/null))
}
complete -o default -F _pipkg pipkg""",
    "zsh": """\
_pipkg() {
  local -a found
  found=(${(f)"$(pipkg completion --after="${words[2,CURRENT-1]}" --word="$PREFIX" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _pipkg pipkg""",
    "fish": """\
function __pipkg_words
  set -l line (commandline -opc)
  set -l word (commandline -ct)
  pipkg completion --after="$line[2..]" --word="$word" 2>/dev/null
  or __fish_complete_path $word
end
complete -c pipkg -f -a '(__pipkg_words)'""",
}


def configure(parser: Parser) -> None:
    parser.add_argument("shell", nargs="?", choices=_SCRIPTS)
    parser.add_argument("--after", help=argparse.SUPPRESS)
    parser.add_argument("--word", default="", help=argparse.SUPPRESS)
    parser.shared()


def run(args: Args) -> int:
    if args.after is not None:
        found = sorted({word for word in _candidates(args) if word.startswith(args.word)})
        print(*found, sep="\n", end="\n" * bool(found))
        return 0 if found else 1
    if args.json:
        raise UsageError("a completion script is not JSON", "Leave out --json.")
    if args.shell is None:
        raise UsageError("no shell was named", "Name bash, zsh or fish.")
    print(_SCRIPTS[args.shell])
    return 0


def _candidates(args: Args) -> Iterator[str]:
    from pipkg.cli.main import COMMANDS, load_command

    before = args.after.split()
    command = next((word for word in before if not word.startswith("-")), None)
    if command not in COMMANDS:
        yield from COMMANDS if command in (None, "help") else ()
        return
    parser = load_command(command)[1]
    option = parser.flags().get(before[-1])
    if option and option.nargs != 0:
        yield from WAIVERS if option.dest == "allow" else option.choices or ()
    elif args.word.startswith("-"):
        yield from parser.flags()
    else:
        for positional in parser.positionals():
            yield from positional.choices or ()
            if str(positional.metavar).startswith("NAME"):
                local = "-l" in before or "--local" in before
                yield from (each.name for each in open_workspace(args).installed(local))
