"""Goes on looking at the dependants of a task that has ended, where there were too many for one transaction."""

from functools import partial

from waypost.core.tasks import dependants
from waypost.store.store import Store

# Another server may have died with work left.
_LOOK_EVERY_SECONDS = 30


async def run(store: Store) -> None:
    with store.notifier.watch([dependants.REVIEWS_CHANGED]) as watch:
        while True:
            while reviews := await store.read(dependants.unfinished_reviews, quick=True):
                # A step of each in turn, so that a long one holds up no other.
                for review in reviews:
                    step = partial(dependants.continue_review, needed_id=review.needed_id)
                    await store.write(step, review.space_id)
            await watch.changed(_LOOK_EVERY_SECONDS)
