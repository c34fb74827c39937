"""What a code says about the server: where to find it, and how to know it."""

import ssl

from waypost.contract.invitations.addresses import is_local
from waypost.contract.invitations.code import InvitationCode, fingerprint_of, first_certificate
from waypost.contract.invitations.joining import Certificate
from waypost.core.seats import addresses as seat_addresses
from waypost.core.seats import authority
from waypost.store.sql.transaction import Transaction


def addresses(tx: Transaction) -> list[str]:
    """A loopback address is given only if there is no other: elsewhere it would lead to a stranger's port."""
    if tx.settings.seats:
        return seat_addresses.of(tx.settings)
    origins = dict.fromkeys([tx.settings.origin, *tx.settings.extra_origins])
    return [each for each in origins if each.startswith("https:") and not is_local(each)] or [tx.settings.origin]


def certificate(tx: Transaction) -> Certificate | None:
    """None where a proxy does the TLS, or there is none."""
    if tx.settings.seats:
        return Certificate(pem=authority.certificate(tx), is_authority=True)
    if not tx.settings.tls_cert:
        return None
    # The file may hold the private key too.
    chain = tx.settings.tls_cert.read_text("latin-1")
    own, last = first_certificate(chain), first_certificate(chain[chain.rindex(ssl.PEM_HEADER) :])
    return Certificate(pem=own, is_authority=False, authority_pem=None if last == own else last)


def code_for(tx: Transaction, secret: str) -> InvitationCode:
    own = certificate(tx)
    return InvitationCode(addresses(tx), secret, own and fingerprint_of(own.pem))
