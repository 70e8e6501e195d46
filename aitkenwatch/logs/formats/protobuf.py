"""Builds protobuf classes for just the fields that we read.

They live in a private pool and come from no generated code, so they work beside any version of protobuf,
TensorBoard or W&B that a training stack has pinned.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def message_class(root: str, messages: dict[str, str]) -> Any:
    """Each message is given as fields like `1 double wall_time, 5 Value[] values`."""
    file = descriptor_pb2.FileDescriptorProto(name="schema.proto", syntax="proto2")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for declaration in fields.split(","):
            number, kind, field_name = declaration.split()
            label = _Field.LABEL_REPEATED if kind.endswith("[]") else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            kind = kind.removesuffix("[]")
            if kind in messages:
                field.type = _Field.TYPE_MESSAGE
                field.type_name = f".{kind}"
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(root))
