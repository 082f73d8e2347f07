"""Our own tables: the columns of `columns.py` as they are, in a Parquet file."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from napari_simpa.errors import SimpaError
from napari_simpa.io.files import write_new
from napari_simpa.io.table import Table, check_length, check_pixel_size, conform, enclosing_shape

FORMAT = 1


def write(table: Table, path: Path) -> tuple[str, ...]:
    table.require_camera_pixels("A Parquet table")
    about = {"format": FORMAT, "shape": table.shape, "pixel_size_nm": table.pixel_size_nm}
    rows = pa.Table.from_pandas(table.rows, preserve_index=False)
    rows = rows.replace_schema_metadata({"simpa": json.dumps(about, default=lambda x: x.item())})
    with write_new(path) as temporary, temporary.open("wb") as file:
        pq.write_table(rows, file, use_dictionary=False, write_page_checksum=True)
    return ()


def read(path: Path, pixel_size_nm: float | None) -> Table:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        about = json.loads((file.schema_arrow.metadata or {}).get(b"simpa", "{}"))
        if about.get("format", FORMAT) != FORMAT:
            raise SimpaError(f"{path.name} was written by a newer napari-simpa; please update.")
        check_length(path, file.metadata.num_rows)
        rows = conform(path, file.read().to_pandas(ignore_metadata=True))
    frames, height, width = about.get("shape") or enclosing_shape(rows)
    pixel_size_nm = pixel_size_nm or about.get("pixel_size_nm")
    check_pixel_size(pixel_size_nm)
    return Table(rows, (frames, height, width), pixel_size_nm)
