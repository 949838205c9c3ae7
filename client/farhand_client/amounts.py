"""US dollars, as people type them."""

import re

from farhand_client.errors import Failure


def usd(typed: str, *, zero: bool = False) -> float:
    """20, $20, 7.50, 7,50, 1,000, 20 USD or a script's 1e-05. It may be 0 only with `zero`."""
    bare = re.sub(r"^(us)?\$ *| *(\$|usd|dollars?)$", "", typed.strip().lower()[:100])
    amount = -1.0
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]{1,2})?", bare):
        amount = float(bare.replace(",", ""))
    elif re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|[0-9]*,[0-9]{1,2}", bare):
        amount = float(bare.replace(",", "."))
    if 0 <= amount < 10**9 and (amount or zero):
        return amount
    least = "" if zero else " above 0"
    raise Failure(f'"{typed[:100]}" is not a number{least} of US dollars, such as 20 or 7.50.')
