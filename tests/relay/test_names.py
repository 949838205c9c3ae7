import hashlib
import re
import ssl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_relay import names
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity


def test_a_fingerprint_is_the_hash_of_the_der_whatever_the_line_ends():
    pem = Identity.generate().certificate
    expected = hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem.decode())).hexdigest()
    assert names.fingerprint_of(pem) == expected
    assert names.fingerprint_of(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n")) == expected


def test_names_never_change():
    every = [names.name_of(f"{90 * 257 * step + step % 90:064x}") for step in range(256)]
    assert len({name.split("-")[0] for name in every}) == 256
    assert len({name.split("-")[1] for name in every}) == 256
    assert hashlib.sha256(" ".join(every).encode()).hexdigest()[:16] == "95ac002b58269109"


@given(st.binary(min_size=32, max_size=32), st.sampled_from(["-", " ", " - ", "_", "–", ""]))
def test_a_name_is_accepted_as_people_type_it(digest, separator):
    name = names.name_of(digest.hex())
    assert names.parse_name(f" {name.replace('-', separator).title()}\r\n") == name


@pytest.mark.parametrize("typed", ["", "otter", "otter-lamp", "a/b-c-1", "ötter-lamp-42", "1-2-3"])
def test_what_is_no_name_is_refused(typed):
    with pytest.raises(RelayError, match="otter-lamp-42") as caught:
        names.parse_name(typed)
    assert caught.value.final


@pytest.mark.parametrize("typed", ["042917", "042 917", "042-917\n", "０４２９１７", "04‑29‑17"])
def test_a_code_is_accepted_as_people_type_it(typed):
    assert names.parse_code(typed) == "042917"


@pytest.mark.parametrize("typed", ["", "42917", "0429171", "04291a"])
def test_what_is_no_code_is_refused(typed):
    with pytest.raises(RelayError, match="six digits"):
        names.parse_code(typed)


def test_new_codes_have_six_digits_and_differ():
    codes = {names.new_code() for _ in range(200)}
    assert len(codes) > 190
    assert all(names.parse_code(code) == code for code in codes)


@given(st.text())
def test_any_text_gives_a_name_fit_for_a_path_or_a_printable_error(typed):
    try:
        assert re.fullmatch(names.NAME_PATTERN, names.parse_name(typed))
    except RelayError as error:
        assert str(error).isprintable()
