"""Pruning a Space, and what takes its room."""

from waypost.contract.operations.owner import owner_operation
from waypost.contract.owner import provisioning, pruning

# fmt: off
PRUNE = owner_operation(
    "prune", "owner", "Remove old finished mail, unused uploads and old memory revisions, or only count them",
    pruning.Prune, pruning.Pruned, "POST S/prune")
GET_PRUNING = owner_operation(
    "pruning.get", "owner", "The daily setting, and how far the latest pruning is",
    provisioning.InSpace, pruning.Pruning, "GET S/prune")
SET_PRUNING = owner_operation(
    "pruning.set", "owner", "Turn daily pruning on or off", pruning.SetPruning, pruning.Pruning, "PUT S/prune")
GET_ROOM = owner_operation(
    "room.get", "owner", "What takes a Space's room, and whose it is", pruning.GetRoom, pruning.Room, "POST S/room")
# fmt: on
