# Written by scripts/write_stubs.py. Do not edit.
import builtins as _builtins
from graphkit.graph.errors import (AbortedError as AbortedError, AlreadyExistsError as AlreadyExistsError,
    CancelledError as CancelledError, DataLossError as DataLossError,
    DeadlineExceededError as DeadlineExceededError, FailedPreconditionError as FailedPreconditionError,
    InternalError as InternalError, InvalidArgumentError as InvalidArgumentError,
    NotFoundError as NotFoundError, OpError as OpError, OutOfRangeError as OutOfRangeError,
    PermissionDeniedError as PermissionDeniedError, ResourceExhaustedError as ResourceExhaustedError,
    UnauthenticatedError as UnauthenticatedError, UnavailableError as UnavailableError,
    UnimplementedError as UnimplementedError, UnknownError as UnknownError)
from graphkit.v1.internals.framework import (error_code_from_exception_type as error_code_from_exception_type,
    exception_type_from_error_code as exception_type_from_error_code)
__all__ = ['ABORTED', 'ALREADY_EXISTS', 'AbortedError', 'AlreadyExistsError', 'CANCELLED', 'CancelledError',
    'DATA_LOSS', 'DEADLINE_EXCEEDED', 'DataLossError', 'DeadlineExceededError', 'FAILED_PRECONDITION',
    'FailedPreconditionError', 'INTERNAL', 'INVALID_ARGUMENT', 'InternalError', 'InvalidArgumentError',
    'NOT_FOUND', 'NotFoundError', 'OK', 'OUT_OF_RANGE', 'OpError', 'OutOfRangeError', 'PERMISSION_DENIED',
    'PermissionDeniedError', 'RESOURCE_EXHAUSTED', 'ResourceExhaustedError', 'UNAUTHENTICATED', 'UNAVAILABLE',
    'UNIMPLEMENTED', 'UNKNOWN', 'UnauthenticatedError', 'UnavailableError', 'UnimplementedError',
    'UnknownError', 'error_code_from_exception_type', 'exception_type_from_error_code']
ABORTED: _builtins.int
ALREADY_EXISTS: _builtins.int
CANCELLED: _builtins.int
DATA_LOSS: _builtins.int
DEADLINE_EXCEEDED: _builtins.int
FAILED_PRECONDITION: _builtins.int
INTERNAL: _builtins.int
INVALID_ARGUMENT: _builtins.int
NOT_FOUND: _builtins.int
OK: _builtins.int
OUT_OF_RANGE: _builtins.int
PERMISSION_DENIED: _builtins.int
RESOURCE_EXHAUSTED: _builtins.int
UNAUTHENTICATED: _builtins.int
UNAVAILABLE: _builtins.int
UNIMPLEMENTED: _builtins.int
UNKNOWN: _builtins.int
