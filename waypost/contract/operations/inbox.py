"""The operations of a signed-in person's own inbox."""

from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import inbox

# fmt: off
LIST_CONVERSATIONS = owner_operation(
    "conversation.list", "member", "One view of your mail, with a row for each thread",
    inbox.ListConversations, inbox.ConversationPage, "POST S/conversations")
GET_CONVERSATION = owner_operation(
    "conversation.get", "member", "A message among the others of its thread",
    inbox.GetConversation, inbox.ConversationPart, "GET S/messages/{message_id}/conversation")
MARK_READ = owner_operation(
    "inbox.mark_read", "member", "Sign read receipts for a view of your mail, or for some threads",
    inbox.ChangeMail, inbox.ChangedMail, "POST S/inbox/read")
ARCHIVE = owner_operation(
    "inbox.archive", "member", "Take threads out of your inbox, except those that need you; it signs nothing",
    inbox.Archive, inbox.ChangedMail, "POST S/inbox/archive")
UNARCHIVE = owner_operation(
    "inbox.unarchive", "member", "Put archived mail back in your inbox",
    inbox.Unarchive, inbox.ChangedMail, "POST S/inbox/unarchive")
# fmt: on
