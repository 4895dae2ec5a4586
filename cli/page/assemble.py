#!/usr/bin/env python3
"""Usage: assemble.py HEADER PAGE.html ASSET...

Puts styles and scripts into the page, names their hashes in its content security policy, and
writes the result as a C string.
"""
import base64
import hashlib
import sys
from pathlib import Path

ELEMENTS = {".css": "style", ".js": "script"}


def policy_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def read_asset(path: Path) -> str:
    text = "\n" + path.read_text(encoding="utf-8")
    for forbidden in "</script", "</style", "<!--":
        if forbidden in text.lower():
            sys.exit(f"{path}: '{forbidden}' would end the element that holds this file")
    return text


def assemble(page: str, assets: list[Path]) -> str:
    for suffix, element in ELEMENTS.items():
        texts = [read_asset(path) for path in assets if path.suffix == suffix]
        page = page.replace(f"@{element.upper()}_HASHES@", " ".join(map(policy_source, texts)))
        page = page.replace(f"@{element.upper()}S@",
                            "\n".join(f"<{element}>{text}</{element}>" for text in texts))
    return page


def c_literal(line: bytes) -> str:
    return '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
                         for byte in line) + '"'


def main(header: Path, page: Path, *assets: Path) -> None:
    lines = assemble(page.read_text(encoding="utf-8"), list(assets)).encode().splitlines(True)
    header.write_text("static const char page_template[] =\n"
                      + "\n".join(map(c_literal, lines)) + ";\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
