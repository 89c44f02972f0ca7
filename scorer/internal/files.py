"""Reading and writing users' files, and saying what is wrong with them."""

from scorer.downloads import NAME_RULE, byte_progress, is_file_name, size_text
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import (
    GZIP_MAGIC,
    MAX_BYTES,
    MEGABYTE,
    Source,
    StrPath,
    files_in,
    is_vacant,
    new_folder,
    replacing,
    write_file,
)
from scorer.reading.numbers import row_id, whole_number
from scorer.reading.problems import SHOWN_PROBLEMS, InputError, Problems, plural, shown, some
from scorer.reading.protection import protect, protect_other_files
from scorer.reading.scratch import is_scratch
from scorer.reading.tables import TABLE_SUFFIXES, Table, find_header, header_name, read_table, table_text
from scorer.reading.unicode import normalised

__all__ = [
    "GZIP_MAGIC",
    "MAX_BYTES",
    "MEGABYTE",
    "NAME_RULE",
    "SHOWN_PROBLEMS",
    "TABLE_SUFFIXES",
    "InputError",
    "Problems",
    "Source",
    "StrPath",
    "Table",
    "byte_progress",
    "files_in",
    "find_header",
    "header_name",
    "is_file_name",
    "is_scratch",
    "is_vacant",
    "new_folder",
    "normalised",
    "plural",
    "protect",
    "protect_other_files",
    "read_table",
    "replacing",
    "row_id",
    "shown",
    "size_text",
    "some",
    "spreadsheet_text",
    "table_text",
    "whole_number",
    "write_file",
]
