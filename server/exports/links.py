"""Links on the event's pages that lead nowhere. Those to other sites are not tried."""

from urllib.parse import unquote

from flask import Flask

from server.event.event import Event
from server.event.links import links_in, page_addresses, resolve
from server.exports.site import visitor
from server.teams.announcements import announcements


def dead_links(event: Event, app: Flask) -> list[str]:
    """One sentence for each."""
    rules, visit = event.rules, visitor(app)
    addresses = page_addresses(rules)
    texts = [(file, rules.text(file)) for file in rules.files()]
    with event.database.read() as session:
        texts += [("", each.text) for each in announcements(session)]
    found = []
    for file, text in texts:
        for link in dict.fromkeys(links_in(text)):
            address = resolve(addresses, file, link)
            if address.startswith("/") and not address.startswith("//") and visit(address).status_code == 404:
                found.append(f"{file or 'An announcement'}: the link to {unquote(link)[:200]} leads nowhere")
    return found
