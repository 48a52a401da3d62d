"""Writes pulumi.binpb, the protocol's FileDescriptorSet, from the installed `pulumi` package."""

from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pulumi.runtime.proto import engine_pb2, provider_pb2, resource_pb2


def add_after_imports(file: FileDescriptor, files: FileDescriptorSet) -> None:
    if any(known.name == file.name for known in files.file):
        return
    for dependency in file.dependencies:
        add_after_imports(dependency, files)
    file.CopyToProto(files.file.add())


def main() -> None:
    files = FileDescriptorSet()
    for module in (provider_pb2, engine_pb2, resource_pb2):
        add_after_imports(module.DESCRIPTOR, files)
    Path(__file__).with_name("pulumi.binpb").write_bytes(files.SerializeToString())


if __name__ == "__main__":
    main()
