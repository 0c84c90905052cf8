"""The checks of a table's layout and notation.

Their evidence is a state of the parser, such as two columns that fit one role, so the modules of
`io/tables/` report them as they parse. None of them judges a value.
"""

from fnngen.validation.policy import Check, Severity

SHEET = Check("sheet", Severity.REFUSE, "Several sheets have a column of ids.", "--sheet")
ID_COLUMN = Check("id-column", Severity.REFUSE, "Two columns could be the ids.", "--sample")
HEADERLESS_IDS = Check(
    "headerless-ids",
    Severity.REFUSE,
    "Without a header, FID and IID could be the ids and a trait.",
    "--sample",
)
ROW_WITHOUT_ID = Check("row-without-id", Severity.REFUSE, "A row has numbers, but no sample id.")
MIXED_SEPARATORS = Check(
    "mixed-separators", Severity.REFUSE, "A sample's row has another separator than the table."
)
TIME_COLUMN = Check("time-column", Severity.REFUSE, "Several columns could be the time.", "--time")
SURFACE_OR_PLOTS = Check(
    "surface-or-plots",
    Severity.REFUSE,
    "Columns x and y could be a surface's axes or the positions of plots.",
    "--x",
)
CURVE_OR_TRAITS = Check(
    "curve-or-traits", Severity.REFUSE, "Numbered columns could be times or traits.", "--wide"
)
TIME_HEADER = Check(
    "time-header",
    Severity.REFUSE,
    "A column such as baseline is not named like the other times.",
    "--value",
)
HYPHEN_SIGN = Check(
    "hyphen-sign", Severity.REFUSE, "The hyphen in a column's name could be a minus sign."
)
DECIMAL_MARK = Check(
    "decimal-mark", Severity.REFUSE, "A mark could separate decimals or thousands.", "--decimal"
)
DATE_ORDER = Check(
    "date-order", Severity.REFUSE, "A date could start with the day or the month.", "--date-format"
)
NOT_A_NUMBER = Check("not-a-number", Severity.REFUSE, "A numeric column has text.", "--missing")
