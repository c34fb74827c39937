"""An Actor's readers, which the API calls Consumers, in words. A reader has no name of its own."""

from waypost.contract.owner.actors import ActorDetail
from waypost.contract.owner.inspection import ReaderName
from waypost.contract.owner.provisioning import Consumer
from waypost.state.display import Option
from waypost.state.presenter import Presenter


def narrowing_text(say: Presenter, consumer: Consumer) -> str:
    parts = [say.t(f"consumer.only.{name}", count=len(listed)) for name, listed in consumer.filter if listed]
    return " · ".join(parts)


def reader_name(say: Presenter, name: ReaderName) -> str:
    return " · ".join([say.t("consumer.numbered", number=name.number), *name.labels])


def reader_options(say: Presenter, actor: ActorDetail) -> list[Option]:
    """Each is told by its place, oldest first, and by the labels of the tokens that use it."""
    options = []
    for number, consumer in enumerate(actor.consumers, 1):
        labels = (token.label for token in actor.tokens if token.consumer_id == consumer.consumer_id)
        parts = (say.t(f"view.{consumer.view}"), narrowing_text(say, consumer), *labels)
        place = f"{number}. " if len(actor.consumers) > 1 else ""
        options.append(Option(consumer.consumer_id, place + " · ".join(filter(None, parts))))
    return options
