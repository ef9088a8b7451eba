"""The public API for methods, preparation steps and readers. Built-in ones use nothing else."""

from eigenspec.contract.checks import Check, alignment, compare, tied_blocks
from eigenspec.contract.conventions import (
    TIE,
    leading_variables,
    numbered,
    require_invertible,
    require_rows,
    require_varying,
    signs,
)
from eigenspec.contract.directions import (
    Whitener,
    directions_reference,
    directions_result,
    r_inputs,
)
from eigenspec.contract.exports import RExport, RObject, r_code
from eigenspec.contract.method import (
    Changes,
    Comparison,
    Figure,
    Method,
    Reader,
    Reference,
    RowTable,
    Step,
    View,
    narrow_columns,
)
from eigenspec.contract.options import (
    AnalysisOptions,
    AnyColumn,
    AnyColumns,
    Column,
    Columns,
    Count,
    DataFile,
    FilePath,
    Fraction,
    Label,
    Labels,
    Names,
    Options,
    UnreadColumns,
    WeightedOptions,
)
from eigenspec.contract.result import Model, Projection, Result, Table
from eigenspec.engine.chunk import ROW, Array, Chunk, Kind, as_array, as_numbers, kind_of
from eigenspec.engine.labels import as_keys, as_labels, in_label_order
from eigenspec.engine.moments import Moments, Weighting
from eigenspec.engine.products import cross_products
from eigenspec.engine.rows import Rows
from eigenspec.engine.sampling import row_ranks
from eigenspec.engine.threads import in_threads
from eigenspec.errors import InputError
from eigenspec.figures import DIRECTION_FIGURES
from eigenspec.limits import require_memory
from eigenspec.wording import choices, counted, listed

__all__ = [
    "DIRECTION_FIGURES",
    "ROW",
    "TIE",
    "AnalysisOptions",
    "AnyColumn",
    "AnyColumns",
    "Array",
    "Changes",
    "Check",
    "Chunk",
    "Column",
    "Columns",
    "Comparison",
    "Count",
    "DataFile",
    "Figure",
    "FilePath",
    "Fraction",
    "InputError",
    "Kind",
    "Label",
    "Labels",
    "Method",
    "Model",
    "Moments",
    "Names",
    "Options",
    "Projection",
    "RExport",
    "RObject",
    "Reader",
    "Reference",
    "Result",
    "RowTable",
    "Rows",
    "Step",
    "Table",
    "UnreadColumns",
    "View",
    "WeightedOptions",
    "Weighting",
    "Whitener",
    "alignment",
    "as_array",
    "as_keys",
    "as_labels",
    "as_numbers",
    "choices",
    "compare",
    "counted",
    "cross_products",
    "directions_reference",
    "directions_result",
    "in_label_order",
    "in_threads",
    "kind_of",
    "leading_variables",
    "listed",
    "narrow_columns",
    "numbered",
    "r_code",
    "r_inputs",
    "require_invertible",
    "require_memory",
    "require_rows",
    "require_varying",
    "row_ranks",
    "signs",
    "tied_blocks",
]
