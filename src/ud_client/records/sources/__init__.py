"""Reading records out of the files that publishers have: NDJSON, JSON arrays and CSV."""

from ud_client.records.sources.reading import RecordFile, SourceOptions, record_file
from ud_client.records.sources.text import NotRecords

__all__ = ["NotRecords", "RecordFile", "SourceOptions", "record_file"]
