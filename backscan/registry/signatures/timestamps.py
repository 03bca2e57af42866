"""Has `rfc3161_client` check a signature's timestamps."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from cryptography import x509
from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

from backscan.registry.signatures.signed import Signed
from backscan.registry.signatures.trust_root import Authority


def stamped_time(signed: Signed, authorities: Sequence[Authority]) -> datetime | None:
    """The time in the first timestamp that one of the authorities made."""
    for stamp in signed.timestamps:
        for chain, period in authorities:
            builder = VerifierBuilder()
            for each in chain:
                if each.subject == each.issuer:
                    builder = builder.add_root_certificate(each)
                elif _is_ca(each):
                    builder = builder.add_intermediate_certificate(each)
                else:
                    builder = builder.tsa_certificate(each)
            with suppress(VerificationError, ValueError):
                response = decode_timestamp_response(stamp)
                is_good = builder.build().verify_message(response, signed.timestamped)
                if is_good and period.covers(time := response.tst_info.gen_time):
                    return time
    return None


def _is_ca(certificate: x509.Certificate) -> bool:
    values = (each.value for each in certificate.extensions)
    return any(isinstance(each, x509.BasicConstraints) and each.ca for each in values)
