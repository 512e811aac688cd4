"""A compiled program joined to one session's variables and streams."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import jax
import numpy as np

from graphkit.backends.host.kernel import Datum
from graphkit.backends.lists import DeviceList
from graphkit.backends.xla.executable import Executable, translated
from graphkit.backends.xla.failures import NO_FAILURE
from graphkit.compiler.ir import Origin
from graphkit.compiler.passes.poll_deadline import DEADLINE
from graphkit.graph import errors
from graphkit.runtime import lifetime, policy
from graphkit.runtime.frame import Frame
from graphkit.runtime.operands import Operands
from graphkit.runtime.preparation import Preparer

_FETCHED_EARLY = 1 << 14  # Bytes, which take no longer to copy than one number does.


def _start_fetching(results: Sequence[Datum]) -> None:
    """Has small results follow the program at once, and not each after a wait of its own."""
    for result in results:
        if isinstance(result, jax.Array) and result.nbytes <= _FETCHED_EARLY:
            result.copy_to_host_async()


def _is_whole(array: Datum) -> bool:
    try:
        jax.block_until_ready(array)
    except RuntimeError:
        return False
    return True


class _Together:
    """Several locks, taken in their order."""

    def __init__(self, locks: Sequence[threading.RLock]) -> None:
        self._locks = locks

    def __enter__(self) -> None:
        try:
            for lock in self._locks:
                lock.acquire()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(RuntimeError):  # Ctrl-C came before the rest were taken.
            for lock in self._locks:
                lock.release()


class Binding:
    def __init__(
        self, executable: Executable, operands: Operands, origins: Sequence[Origin], donates: bool
    ) -> None:
        self.executable, self.operands = executable, operands
        self._origins, self._donates = origins, donates
        interface, self._store = operands.interface, operands.context.store
        self._updated = [cell.name for cell in interface.updated]
        self._streams = [cell.name for cell in interface.streams]
        self._has_variables = bool(interface.updated or interface.read)
        own = self._store.lock if self._has_variables else threading.RLock()
        locks = [own, *map(self._store.stream_lock, sorted(self._streams))]
        self._lock = _Together(locks) if self._streams else own
        self._x64 = jax.enable_x64(True)  # Entered under the lock, so one object serves every call.
        # The last call's result, which starts with the updated variables.
        self._latest: list[tuple[Datum, ...]] = [((),)]
        self._read: list[jax.Array] = []
        self._moves_inputs = operands.placement.moves
        self._preparer = Preparer(
            executable.preparation, (*interface.read, *interface.lifted), self._store, operands.placement.put
        )
        self._has_run = self._is_warm = self._can_undo = self._may_run_ahead = False
        self._is_remote = operands.placement.platform != "cpu"
        self._calls_left = policy.calls_before_capture(
            operands.placement.platform,
            not operands.context.conditions.is_data_parallel,
            DEADLINE in interface.streams,
        )
        self._is_large = bool(self._updated) and policy.may_exhaust_memory(executable.peak_bytes)

    @property
    def needs_no_frame(self) -> bool:
        """Whether `call` alone is safe, for a run of this one program."""
        return self._is_warm and self._donates and not self._is_large and not self._can_undo

    def run(self, frame: Frame, inputs: Sequence[Datum]) -> list[Datum] | None:
        """Like `call`, as one part of a run that takes effect whole or not at all."""
        if self._updated:
            frame.transaction.open()
            if not all(map(self._store.has, self._updated)):
                return None
            self._can_undo = not self._donates or self._keeps_old_values()
            if self._can_undo:
                for name in self._updated:
                    frame.transaction.remember(name, as_numpy=self._donates)
            elif not self._commits_with_call(frame):
                return None
        unfinished = frame.unfinished if self.operands.placement.overlaps and not self._updated else None
        if self._is_warm:
            return self.call(inputs, unfinished)
        # The second call is the first to be given the program's own results, so it runs JAX's Python too.
        self._is_warm, self._has_run = self._has_run, True
        with lifetime.compiling(), warnings.catch_warnings():
            # A variable that is only overwritten cannot reuse its buffer, which is no fault.
            warnings.filterwarnings("ignore", "Some donated buffers were not usable")
            found = self.call(inputs, unfinished)
        self._may_run_ahead = self.executable.runs_ahead
        if self._may_run_ahead and not self._is_warm:
            self._store.fence = self.operands.placement.set_aside(inputs, self._store.fence)
        self._is_large &= not self._is_remote  # A GPU is not shared, so what has fitted still does.
        return found

    def _commits_with_call(self, frame: Frame) -> bool:
        with self._x64:
            if self._store.borrower is not self and not self._borrow():
                return False
        before = self._latest[0][0]
        frame.transaction.final_once(lambda: self._latest[0][0] is not before)
        return True

    def _keeps_old_values(self) -> bool:
        if self._has_run and not self._is_large:
            return False
        size = sum(self._store.values[name].nbytes for name in self._updated) if not self._has_run else 0
        # XLA's own order of the nodes, and its scratch space, may need more than the estimate.
        has_room = not self._is_large or self.operands.placement.has_room(2 * self.executable.peak_bytes)
        return policy.keeps_old_values(not self._has_run, size, has_room)

    def call(
        self, inputs: Sequence[Datum], unfinished: list[Callable[[], None]] | None = None
    ) -> list[Datum] | None:
        """The function's results, then the streams. None, with nothing run, if a variable changed shape.

        With `unfinished`, the wait for the device is left there.
        """
        latest, streams = self._latest, self._streams
        with self._lock, self._x64:
            if self._store.borrower is not self and not self._borrow():
                return None
            runs_ahead = self._may_run_ahead and not self._can_undo
            try:
                if runs_ahead:
                    inputs = self.operands.placement.detached(inputs)
                if streams or self._moves_inputs:
                    inputs = self.operands.inputs(inputs)
                if self._calls_left is not None:
                    self._near_capture(self._calls_left, inputs)
                # One step of the interpreter calls and stores, so Ctrl-C cannot come between the two.
                latest[:] = map(self.executable.jitted, (latest[0][0],), (self._read,), (inputs,))
                updated, results, failure, signal = latest[0]
                latest[0] = (updated,)
                if self._is_remote:
                    _start_fetching([*results[: len(results) - len(streams)], failure])
                if self._has_variables and self._store.unfinished:
                    self._store.finish()  # So the host is one step ahead at most.
                if runs_ahead:
                    self._store.unfinished = partial(self._finish_step, signal)
                    jax.block_until_ready(inputs)  # Then the user may change a fed array.
                elif unfinished is not None:
                    unfinished.append(partial(self._finish_later, results, failure))
                    failure = None
                elif failure is not None:
                    failure = np.asanyarray(failure)
                elif results or updated:
                    # After the wait, the user may change a fed array.
                    first = (results or updated)[0]
                    (first.written if isinstance(first, DeviceList) else first).block_until_ready()
            except jax.errors.JaxRuntimeError as error:
                raise self._failed(error) from error
            if streams:
                self._store.streams.update(zip(streams, results[-len(streams) :]))
        if failure is not None and failure[0]:
            raise self.executable.error_for(failure, self._origins)
        return results

    def _near_capture(self, left: int, inputs: Sequence[Datum]) -> None:
        self._calls_left, updated = left - 1, self._latest[0][0]
        if left == 0:
            room = policy.room_for_capture(self.executable.peak_bytes, sum(x.nbytes for x in updated))
            if not self.operands.placement.has_room(room):
                self._calls_left = None
        elif left < 0 and not self.executable.advance_capture(
            (updated, self._read, inputs), lifetime.compiling
        ):
            self._calls_left = None

    def _finish_step(self, signal: jax.Array) -> None:
        try:
            signal.block_until_ready()
        except jax.errors.JaxRuntimeError as error:
            raise self._failed(error) from error

    def _finish_later(self, results: list[Datum], failure: Datum) -> None:
        try:
            jax.block_until_ready(results)
            failure = NO_FAILURE if failure is None else np.asarray(failure)
        except jax.errors.JaxRuntimeError as error:
            raise translated(error) from error
        if failure[0]:
            raise self.executable.error_for(failure, self._origins)

    def _failed(self, error: jax.errors.JaxRuntimeError) -> errors.OpError:
        """XLA may have taken the donated buffers. The transaction puts back the old values that it kept."""
        failure, values = translated(error), self._store.values if self._updated else {}
        for name in self._streams:  # A stream that the failed program gave would fail every later run.
            if not _is_whole(self._store.streams.get(name)):
                del self._store.streams[name]
        lost = [name for name in self._updated if name in values and not _is_whole(values[name])]
        for name in lost:
            del values[name]
        if lost and not self._can_undo:
            failure.message += f"\n{len(lost)} variables were lost with it: restore or initialise them again."
        return failure

    def _borrow(self) -> bool:
        if not self._has_variables and self._read:
            return True
        variables = self.operands.variables()
        if variables is None:
            return False
        updated, read = variables
        self._latest[:], self._read = [(updated,)], read + self._preparer.results(read)
        self._moves_inputs = self.operands.placement.moves  # A later plan may have placed a node.
        if self._has_variables:
            self._store.borrower = self
        return True

    def hand_back(self, values: dict[str, Datum]) -> None:
        values.update(zip(self._updated, self._latest[0][0]))
        self._store.borrower = None
        self._latest[:], self._read = [((),)], []
