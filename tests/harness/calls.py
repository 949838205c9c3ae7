"""A call to an engine by its method's name, from the test's own process."""

import operator

from farhand_proto.wire import new_id


def send(link, method, request, workspace=None):
    """`method` is such as "tasks.Add". A missing command id or place is filled in."""
    fields = request.DESCRIPTOR.fields_by_name
    if "command_id" in fields and not request.command_id:
        request.command_id = new_id()
    if workspace and "place" in fields and not request.HasField("place"):
        request.place.workspace = str(workspace)
    return link.call(lambda api: operator.attrgetter(method)(api)(request))
