"""dbt's saved parse, decoded ahead of time.

dbt still reads the file, checks it against the project and parses what differs. It is handed the
decoded manifest only if the file's bytes are the ones that were decoded.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.contracts.graph.manifest import Manifest
from dbt.flags import get_flags
from dbt.parser import manifest as loading
from dbt.parser.manifest import ManifestLoader, extended_mashumuro_decoder

from . import artifacts, lessons
from .patching import replaced

SAVED_PARSE = "partial_parse.msgpack"
MOST_UNSAVED_FILES = 3


@dataclass
class SavedParse:
    content: bytes
    manifest: Any


saved: "SavedParse | None" = None


def load(path: str) -> None:
    global saved
    content = Path(path).read_bytes()
    if saved and saved.content == content:
        return
    saved = None
    manifest = Manifest.from_msgpack(content, decoder=extended_mashumuro_decoder)
    saved = SavedParse(content, manifest)
    artifacts.prepare(manifest)


def is_worth_saving(loader: Any) -> bool:
    """Parsing a few models again is quicker than saving, and the older file stays valid."""
    if not loader.partially_parsing:
        return True
    diff = loader.partial_parser.file_diff
    edited = diff["changed"]
    others = ("added", "deleted", "changed_schema_files", "deleted_schema_files")
    return (
        any(diff[kind] for kind in others)
        or len(edited) > MOST_UNSAVED_FILES
        or any(loader.manifest.files[file].parse_file_type != "model" for file in edited)
    )


def install() -> None:
    read, write = (
        ManifestLoader.read_manifest_for_partial_parse,
        ManifestLoader.write_manifest_for_partial_parse,
    )

    class Decoder:
        """Stands in for Manifest while dbt reads the file."""

        @staticmethod
        def from_msgpack(content: bytes, **options: Any) -> Any:
            if saved and saved.content == content:
                saved.content = b""  # dbt changes the manifest, so it serves once
                return saved.manifest
            return Manifest.from_msgpack(content, **options)

    def read_decoded(loader: Any) -> Any:
        own = os.path.join(loader.root_project.project_target_path, SAVED_PARSE)
        lessons.note(load, str(get_flags().PARTIAL_PARSE_FILE_PATH or own))
        with replaced(loading, "Manifest", Decoder):
            return read(loader)

    def write_if_worthwhile(loader: Any) -> None:
        if is_worth_saving(loader):
            write(loader)

    ManifestLoader.read_manifest_for_partial_parse = read_decoded
    ManifestLoader.write_manifest_for_partial_parse = write_if_worthwhile
