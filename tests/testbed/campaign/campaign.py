"""Drives up, change, refresh and destroy through bad weather, and judges what each leaves."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import product
from random import Random
from typing import Any

from ..aws import FakeAws
from ..baseline import EAST, REGIONS
from ..engine import Program, Result, Secret, Stack
from .design import SECRET_PARAMETER, Design, observed
from .things import THINGS
from .weather import Weather

EXTERNAL_ID = "a-secret-external-id"
FOREIGN_REGION = "eu-north-1"
MAY_EXIST = "It may exist all the same"
NOTHING = Design({}, {})


class Campaign:
    def __init__(self, aws: FakeAws, stack: Stack, seed: int) -> None:
        # How often each fault struck.
        self.tally: Counter[str] = Counter()
        self._aws, self._stack, self._seed = aws, stack, seed
        _, self._home, guarded = aws.create_organization(3)
        self._sessions = {
            self._home: {"accountId": self._home},
            guarded: {
                "roleArn": aws.create_role(guarded, "deploy", external_id=EXTERNAL_ID),
                "credentialsName": "vendor",
            },
        }
        self._baseline_settings: dict[str, str] = {}
        stack.configure(credentials={"vendor": {"externalId": Secret(EXTERNAL_ID)}})
        stack.env |= {"AWSMUX_LOG": "debug", "AWSMUX_LOG_FILE": str(stack.directory / "log.jsonl")}

        for account in self._sessions:
            aws.config(account, FOREIGN_REGION).start_recording()
        for thing in THINGS.values():
            thing.add_foreign(aws.client(thing.service, self._home))
        self._foreign = {name: self._objects(name) for name in THINGS}
        self._foreign_config = self._config_elsewhere()

    def run(self) -> None:
        chance = Random(self._seed)
        first, second = (Design.draw(chance, list(self._sessions)) for _ in range(2))
        self._stage("up", NOTHING, first, calls=50)
        self._stage("up", first, second, calls=30)
        self._stage("refresh", second, second, calls=15)
        self._stage("destroy", second, NOTHING, calls=25)
        assert self._stack.state.resources == []
        self._assert_no_secret_leaked()

    def _stage(self, operation: str, before: Design, after: Design, calls: int) -> None:
        weather = Weather(self._aws, f"{self._seed}-{operation}-{calls}", calls, self.tally)
        program = self._program(after) if operation == "up" else None
        with self._aws.inject(weather):
            run = self._stack.start(operation, program)
            weather.over(run)
            result = run.wait(fail=None)
        print(f"{operation}: {weather}\n{result.console}")

        if not weather.lost_the_provider:
            assert result.state.pending_operations == []
            self._assert_no_recorder_is_silently_off(before, after, result)
        if not result.ok:
            self.tally["failed runs"] += 1
            if weather.lost_the_provider:
                self._recover(after)
            else:
                self._import(name for name in THINGS if MAY_EXIST in result.errors(name))
            program = self._program(after) if operation == "up" else None
            self._stack.start(operation, program).wait()
        self._assert_matches(after)
        if operation == "refresh":
            assert self._stack.preview().changes == {}

    def _program(self, design: Design) -> Program:
        return partial(design.declare, self._sessions, self._home, **self._baseline_settings)

    def _recover(self, design: Design) -> None:
        """The steps of "After a crash" in docs/resources.md."""
        self._stack.cli("cancel", "--yes")
        self._stack.refresh("--clear-pending-creates")
        self._baseline_settings = {"existing": "adopt", "onDelete": "all"}
        self._import(design.things)

    def _import(self, names: Iterable[str]) -> None:
        """Imports those of these things that AWS has and the state lacks."""
        made = {
            name: (THINGS[name].token, f"{id}@{EAST}@{self._home}")
            for name in set(names) - self._stack.state.names
            for id in self._own(name)
        }
        if made:
            self.tally["imports"] += len(made)
            self._stack.import_all(made)

    def _objects(self, name: str) -> dict[str, dict[str, str]]:
        return THINGS[name].objects(self._aws.client(THINGS[name].service, self._home))

    def _own(self, name: str) -> dict[str, dict[str, str]]:
        found = self._objects(name)
        assert {id: found.pop(id, None) for id in self._foreign[name]} == self._foreign[name]
        return found

    def _config_elsewhere(self) -> list[Any]:
        views = [self._aws.config(account, FOREIGN_REGION) for account in self._sessions]
        return [(view.recorder, view.channel, view.recording) for view in views]

    def _assert_matches(self, design: Design) -> None:
        """Nothing is missing, doubled or left over, and what is not ours is as it was."""
        for account, region in product(self._sessions, REGIONS):
            wanted = (
                design.baselines[account].expected() if design.covers(account, region) else None
            )
            found = observed(self._aws, account, region)
            if found and wanted and self._baseline_settings:
                # An adopted channel keeps its name.
                wanted["channel"] = found["channel"]
            assert found == wanted, (account, region)
        state = self._stack.state
        for name in THINGS:
            wanted = {state[name].id: design.things[name]} if name in design.things else {}
            assert {id: tags.get("revision") for id, tags in self._own(name).items()} == wanted, (
                name
            )
        assert self._config_elsewhere() == self._foreign_config
        assert not self._aws.calls.where(region=FOREIGN_REGION)
        assert not [entry.name for entry in state.entries if entry.init_errors]

    def _assert_no_recorder_is_silently_off(
        self, before: Design, after: Design, result: Result
    ) -> None:
        for place in product(self._sessions, REGIONS):
            if before.covers(*place) and after.covers(*place):
                is_reported = not result.ok and "Recording is off" in result.text
                assert is_reported or self._aws.config(*place).recording, place

    def _assert_no_secret_leaked(self) -> None:
        """Looks through every console, event log, checkpoint, history entry and provider log."""
        secrets = {EXTERNAL_ID, SECRET_PARAMETER}
        for keys in self._aws.accounts.keys.values():
            secrets |= {keys.secret_key, keys.token or keys.secret_key}
        directory = self._stack.directory
        files = [*directory.glob("runs/*/*"), *directory.glob("backend/**/*.json")]
        for file in [*files, directory / "log.jsonl"]:
            text = file.read_text()
            assert not [secret for secret in secrets if secret in text], file
