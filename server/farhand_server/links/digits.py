"""The eight digits that two people compare, which nobody between them can steer.

The inviter draws a salt, and the invitation holds its seal. The salt is told only once the
joiner's key is stored. So a stranger has fixed their key and salt before they see the joiner's
new key, and their key towards the inviter before they see its salt: all they can do is guess.
The pairing's own key would not do, as the side that answers can try many and send one.
"""

import hashlib


def seal_of(salt: str) -> str:
    return _hashed("seal", salt).hex()[:32]


def digits_of(salt: str, *fingerprints: str) -> str:
    digits = f"{int.from_bytes(_hashed('digits', salt, *sorted(fingerprints))) % 10**8:08}"
    return f"{digits[:4]} {digits[4:]}"


def _hashed(*words: str) -> bytes:
    return hashlib.sha256(" ".join(["farhand link", *words]).encode()).digest()
