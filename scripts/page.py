"""Bundle web/ into the files that the program embeds. Usage: page.py OUTPUT_FOLDER"""

import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import npm
from declarations import ROOT

WEB = ROOT / "web"
APPS = ["lineage", "timeline", "history"]


def bundle(folder: Path) -> None:
    packages = npm.installed(WEB)
    entries = ["page=src/main.tsx", *(f"{name}=src/apps/{name}.tsx" for name in APPS)]
    options = ["--bundle", "--minify", "--target=es2022", "--log-level=warning"]
    subprocess.run(
        [packages / ".bin/esbuild", *entries, *options, f"--outdir={folder}"],
        cwd=WEB,
        env=os.environ | {"NODE_PATH": str(packages)},
        check=True,
    )


def write_page(folder: Path) -> None:
    """The other files are cached for good, so their addresses carry their version."""
    shutil.copy(WEB / "icon.svg", folder)
    version = hashlib.sha256()
    for name in ("page.js", "page.css", "icon.svg"):
        content = (folder / name).read_bytes()
        version.update(content)
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    html = (WEB / "index.html").read_text(encoding="utf-8")
    (folder / "index.html").write_text(html.replace("VERSION", version.hexdigest()[:12]), "utf-8")


def write_app(folder: Path, name: str) -> None:
    """One document, since a host lets it load nothing. esbuild escapes the closing tags."""
    style, script = ((folder / f"{name}.{kind}").read_text("utf-8") for kind in ("css", "js"))
    (folder / f"{name}.html").write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<title>plumbline {name}</title><style>{style}</style><body class="app">'
        f"<script>{script}</script></body></html>",
        "utf-8",
    )


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    bundle(folder)
    write_page(folder)
    for name in APPS:
        write_app(folder, name)


if __name__ == "__main__":
    main()
