"""What counts as a unit, beside a number or in a row of units. The patterns suit both `re` and Arrow."""

CURRENCY = r"(?:US|[ACR]|NZ|HK)?\$|[€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"

# Not K, M or B on their own: beside a number they are as often thousands, millions or a seat.
_METRIC = r"[kcdmµμunp]?(?:g|m|[lL]|s|mol|V|W|Wh|J|Pa|Hz)|[mµμun][MA]|[MGh](?:W|Wh|J|Pa|Hz)|[kMGT]B"
_WORDS = (
    r"(?:sec|second|min|minute|hr|hour|day|week|wk|month|yr|year|lb|mile|gram|metre|meter|litre|liter|tonne|"
    r"degree|dollar|euro|unit|count|cell)s?|h|d|ft|in|oz|mph|ha|ppm|ppb|bpm|rpm|psi|bar|mmHg|kcal|dB|IU|percent"
)
_SIMPLE = rf"(?:{_METRIC}|{_WORDS}|[°º] ?[CF]?|℃|℉|%|‰|{CURRENCY})(?:\^?[23]|[²³])?"
UNIT = rf"{_SIMPLE}(?:/{_SIMPLE})*"
