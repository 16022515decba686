"""Follows the hints of a refusal, as a user who pastes them would."""

import json
import re
import subprocess

OFFER = re.compile(r"(?: \(drop (?P<dropped>--.*)\))?: (?P<added>--.*)$", re.MULTILINE)
# A hint may name these without a value that is ready to paste.
WITHOUT_VALUE = {"--functions", "--custom", "--weights", "--strict", "--full-integer"}


def shell_words(text):
    printed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {text}"])
    return printed.decode().split("\0")[:-1]


def without(arguments, dropped):
    """`dropped` holds flags and their values in turn. A dim or a shape goes by its subject."""
    words = [part for word in map(str, arguments) for part in split_flag(word)]
    for flag, value in zip(dropped[::2], dropped[1::2], strict=True):
        subject = value.rpartition("=")[0] if flag in ("--dim", "--shape") else ""
        for at in reversed(range(len(words) - 1)):
            if words[at] == flag and words[at + 1].startswith(subject):
                del words[at : at + 2]
    return words


def split_flag(word):
    return word.split("=", 1) if word.startswith("--") else [word]


def follow_hints(arguments, run, printed):
    """`run` runs circlet, and `printed` is the refusal's JSON, if it was asked for."""
    flags = without(arguments, ["-o", "", "--output", "", "--format", ""])
    flags = [word for word in flags if word not in ("--json", "--stats", "--quiet", "-q")]

    def check(words):
        return run(["check", "--json", *words])

    report = json.loads(printed or check(flags).stdout)
    for code, hint in {entry["code"]: entry["hint"] for entry in report["blockers"]}.items():
        loose = set(re.findall(r"(?<![\w-])--[a-z-]+", OFFER.sub("", hint)))
        assert loose <= WITHOUT_VALUE, f"a flag is not ready to paste: {hint}"
        for offer in OFFER.finditer(hint):
            dropped = shell_words(offer["dropped"]) if offer["dropped"] else []
            done = check([*without(flags, dropped), *shell_words(offer["added"])])
            left = [entry["code"] for entry in json.loads(done.stdout)["blockers"]]
            assert done.returncode in (0, 1) and code not in left, f"{offer[0]}\n{done.stdout}"
