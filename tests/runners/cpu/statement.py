"""One PTX statement as an instruction."""

from runners import ptx


def instruction(text):
    return ptx.read(f".entry kernel {{ {text}; }}").entries[0].instructions[0]
