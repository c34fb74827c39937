"""`demo`: a separate Space of sample data, made through the real API."""

from waypost.cli.output import one_line, progress_bar, say, show_json
from waypost.cli.owner.demo.cast import gather
from waypost.cli.owner.demo.scenes import SCENES
from waypost.cli.owner.owner_access import ON_SERVER, OnServer


def demo(*, name: str = "Sample data", options: OnServer = ON_SERVER) -> None:
    """Fill a separate Space with sample mail, files, memory and obligations.

    Args:
        name: The Space's name. If one of that name exists, it is left as it is.
    """
    with options.owner() as owner:
        existing = next((space for space in owner.all_spaces() if space.display_name == name), None)
        space = existing or owner.create_space(name)
        if not existing:
            owner.space_id = space.space_id
            with gather(owner, space, options.server()[2]) as cast, progress_bar(name, in_bytes=False) as progress:
                for done, scene in enumerate(SCENES, 1):
                    scene(cast)
                    if progress:
                        progress(done, len(SCENES))
    if options.json:
        return show_json(space)
    outcome = "exists already, and is left as it is" if existing else "is filled. Your other Spaces are untouched"
    say(one_line(f'The Space "{name}" ({space.space_id}) {outcome}.'))
    say("Run `waypost open`, and pick it in the side bar.")
