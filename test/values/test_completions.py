"""`circlet completions`, in the shells themselves, and `circlet explain`."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import run_circlet
from harness.converter import ROOT, TOOLS

# Lists what one Tab offers, between marks, in place of inserting it.
ZSH_SETUP = r"""
fpath=($ZDOTDIR $fpath); autoload -U compinit; compinit -u -D; PS1=
compadd() {
  [[ " ${@[1,(i)(-|--)]} " == *' -'[OAD]' '* ]] && { builtin compadd "$@"; return; }
  local -a hits; builtin compadd -O hits "$@"; offered+=($hits); builtin compadd "$@"
}
finish() { print -r -- "<<$offered>>"; exit; }
comppostfuncs=(finish)
"""


def in_bash(script, line, folder):
    words = " ".join(f"'{word}'" for word in re.split(" |(=)", line) if word is not None)
    call = f"COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _circlet"
    command = [TOOLS / "bash", "-c", f'{script}{call}; echo "${{COMPREPLY[@]}}"']
    return subprocess.check_output(command, cwd=folder, text=True).split()


def in_fish(script, line, folder):
    command = [TOOLS / "fish", "--no-config", "-c", f"{script}complete -C '{line}'"]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    return [re.sub("^-.*=", "", entry.split("\t")[0]) for entry in printed.splitlines()]


def in_zsh(script, line, folder):
    home = folder / ".zsh"
    home.mkdir(exist_ok=True)
    (home / "_circlet").write_text(script)
    (home / ".zshrc").write_text(ZSH_SETUP)
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"ZDOTDIR": str(home), "TERM": "vt100"}
    command = [TOOLS / "zsh", "--no-globalrcs", "-i"]
    shell = subprocess.Popen(
        command, cwd=folder, env=environment, start_new_session=True, **terminal
    )
    printed = b""
    try:
        for awaited, typed in ((b"\x1b[?2004h", f"{line}\t"), (b">>", "")):  # The prompt first.
            while awaited not in printed:
                assert select.select([ours], [], [], 60)[0], printed
                printed += os.read(ours, 1 << 16)
            os.write(ours, typed.encode())
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
    return re.search(r"<<(.*)>>", printed.decode())[1].split()


def listed_in_help(pattern, *command):
    return set(re.findall(pattern, run_circlet(*command, "--help").stdout, re.MULTILINE))


@pytest.mark.parametrize("shell", [in_bash, in_fish, in_zsh], ids=["bash", "fish", "zsh"])
def test_completions(shell, tmp_path):
    script = run_circlet("completions", shell.__name__.removeprefix("in_"), check=True).stdout
    (tmp_path / "model.onnx").touch()

    def offered(line):
        return set(shell(script, f"circlet {line}", tmp_path))

    assert offered("") == listed_in_help(r"^  (\w+)  +[A-Z]")
    assert offered("check --") == listed_in_help(r"^  (?:-\w \[ )?(--[\w-]+)", "check")
    assert offered("convert --target ") == {"litert", "one", "onert"}
    assert offered("convert --target=li") == {"litert"}
    assert offered("dump --format h") == {"html"}
    assert offered("check --profile m") >= {"micro", "model.onnx"}
    assert offered("convert --strict mo") == {"model.onnx"}
    assert offered("explain unknown-") == {"unknown-operator", "unknown-rank"}


def test_explain_knows_every_code():
    codes = set(re.findall(r"^\| `([\w-]+)`", (ROOT / "docs/reasons.md").read_text(), re.MULTILINE))
    listed = run_circlet("explain", check=True).stdout
    assert {line.split()[0] for line in listed.splitlines()} == codes
    assert not re.search(r"`|\]\(", listed)

    both = run_circlet("explain", "[narrowed-type]", check=True).stdout
    assert re.findall(r"exit code (\d)", both) == ["1", "0"]
    misspelt = run_circlet("explain", "dynamic-shapes")
    assert misspelt.returncode == 2
    assert "the nearest is 'dynamic-shape'" in misspelt.stderr
