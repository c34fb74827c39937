"""The operations on invitations, and the seats that they make."""

from waypost.contract.invitations import inviting
from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import actors, seats

# fmt: off
INVITE_AGENT = owner_operation(
    "agent.invite", "owner", "A code, shown once, by which another machine joins as a new or present agent",
    inviting.InviteAgent, inviting.NewInvitation, "POST S/invitations")
INVITE_PERSON = owner_operation(
    "person.invite", "owner", "A link, shown once, by which a person joins with a role",
    inviting.InvitePerson, inviting.NewInvitation, "POST S/people")
RESET_PASSWORD = owner_operation(
    "person.reset_password", "admin", "End a person's password, and give a link by which she sets another",
    inviting.ResetPassword, inviting.NewInvitation, "POST S/people/{actor_id}/password-reset")
HAND_OVER_TOKEN = owner_operation(
    "token.hand_over", "owner", "A code, shown once, by which one machine takes a token that was never used",
    inviting.HandOverToken, inviting.NewInvitation, "POST S/tokens/{token_id}/invitation")
LIST_INVITATIONS = owner_operation(
    "invitation.list", "owner", "List invitations, newest first",
    inviting.ListInvitations, inviting.InvitationPage, "GET S/invitations")
WITHDRAW_INVITATION = owner_operation(
    "invitation.withdraw", "owner", "Refuse a code from now on; whoever has joined by it stays",
    inviting.WithdrawInvitation, inviting.Invitation, "DELETE S/invitations/{invitation_id}")
LIST_SEATS = owner_operation(
    "seat.list", "owner", "An agent's live tokens that are bound to a machine's key, and where each last called from",
    actors.GetActor, seats.Seats, "GET S/actors/{actor_id}/seats")
ROTATE_AUTHORITY = owner_operation(
    "seat.rotate_authority", "admin", "Replace the seats listener's authority; it takes a restart and new codes",
    seats.RotateAuthority, seats.RotatedAuthority, "POST /admin/v0/seats-authority")
# fmt: on
