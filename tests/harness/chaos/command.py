"""`relobs run` without its process and its sockets: the product's own recorder hears a client's requests."""

import contextlib

import orjson

from release_observer.client.release.maker import RecordMaker
from release_observer.client.release.recorder import Recorder
from release_observer.client.run.calls import parse_call
from release_observer.client.run.tools import Tools
from release_observer.client.run.traffic import Traffic
from release_observer.client.session.backend import ClusterBackend
from release_observer.client.session.connection import Cluster, Connection
from release_observer.client.session.listener import Listener
from release_observer.client.session.sets import submission_result
from release_observer.drafting.options import RecordOptions
from release_observer.kube.client import ApiError
from tests.harness.chaos.releaser import STALL_SECONDS

# On each record that a command makes, with the name of its set.
COMMAND_LABEL = "example.com/command"


class Proxy:
    """A client. While a command runs, its requests are that command's."""

    def __init__(self, client, namespace):
        listener = Listener()
        self._connection = Connection(Cluster(), client, namespace, listener, ClusterBackend(client, listener))
        self._client, self._traffic = client, None

    @contextlib.asynccontextmanager
    async def command(self, name):
        """Its set is made when the block ends."""
        options = RecordOptions(owner="chaos", stall=STALL_SECONDS, record_timeout=60, labels={COMMAND_LABEL: name})
        recorder = Recorder(RecordMaker(self._connection, options, "run", name))
        self._traffic = Traffic(recorder, Tools(), set())
        yield
        self._traffic = None
        made = await recorder.finish(command_failed=False)
        submission = submission_result(0, list(made.unrecorded), made.refusal)
        await recorder.maker.make_sets(made.records, submission, witnessed=made.witnessed, contents=made.contents)

    @contextlib.contextmanager
    def as_someone_else(self):
        traffic, self._traffic = self._traffic, None
        yield
        self._traffic = traffic

    async def request(self, method, path, **options):
        traffic, call = self._traffic, parse_call(method, path, options["params"] or {}, {})
        if not (traffic and traffic.wants(call)):
            return await self._client.request(method, path, **options)
        sent = orjson.dumps(options["body"])
        await traffic.before(call)
        try:
            answer = await self._client.request(method, path, **options)
        except ApiError as error:
            traffic.failed(call, sent, error)
            raise
        await traffic.after(call, sent, 201 if method == "POST" else 200, orjson.dumps(answer))
        return answer
