"""Finds the names that an installation offers, by the headings of tests/interface.txt."""
import json
import re

from google.protobuf import descriptor_pb2

from .installation import ROOT

LIST = ROOT / "tests" / "interface.txt"
FIELD = descriptor_pb2.FieldDescriptorProto


def read_list():
    text = re.sub(r"^#.*", "", LIST.read_text(), flags=re.M)
    return {heading: names.split()
            for heading, names in re.findall(r"^(\S.*):\n((?: .*\n)*)", text, re.M)}


def find_files(recording):
    installation = recording.workspace.installation
    yield "files programs", [path.name for path in installation.prefix.glob("bin/*")]
    yield "files headers", [path.name for path in installation.prefix.glob("include/*")
                            if path.suffix != ".mod"]
    yield "files pkg-config", [path.stem for path in installation.libdir.glob("pkgconfig/*")]


def find_symbols(recording):
    space = recording.workspace
    for link in space.installation.libdir.glob("lib*.so"):
        [soname] = re.findall(r"soname: \[(.*)\]", space.run("readelf", "--dynamic", link).stdout)
        listing = space.run("nm", "--dynamic", "--defined-only", link).stdout
        yield f"symbols {soname}", [name for name in re.findall(r" [^A] (\S+)", listing)
                                    if not name.endswith("@PERFD_PRIVATE")]


def find_constants(recording):
    """What a compiled program has built in: the values of constants, and the order of fields."""
    for header in recording.workspace.installation.prefix.glob("include/*.h"):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        constants = re.findall(r"(\w+) = (\d+)", code) + re.findall(r"#define (\w+) (\d+)", code)
        yield f"constants {header.name}", [f"{name}={value}" for name, value in constants]
        for name, body in re.findall(r"^struct (\w+) \{(.*?)\};", code, re.M | re.S):
            fields = re.findall(r"\(\*(\w+)\)\(|(\w+) (\w+);", body)
            yield f"constants struct {name}", [
                f"{index}:{function or field}:{kind or 'function'}"
                for index, (function, kind, field) in enumerate(fields)]


def offered(space, *words):
    """What completion offers for the last word. It reads the program's --help."""
    helper = space.installation.prefix / "share" / "perfd" / "complete"
    lines = space.run(helper, space.installation.perfd, *words).stdout.splitlines()
    return [line.split("\t")[0] for line in lines[1:]]


def find_commands(recording):
    space = recording.workspace
    verbs = offered(space, "")
    yield "commands verbs", verbs
    for verb in verbs:
        yield f"commands {verb}", sorted(set(offered(space, verb, "-")) - {"--help"})
    for line in ("list", "run --with", "report --view", "report --by", "report --format",
                 "stacks --format", "diff --format", "export --format"):
        yield f"commands values of {line}", offered(space, *line.split(), "")


def describe_document(name, document):
    yield f"json keys of {name}", list(document)
    if "rows" in document:
        assert document["rows"], f"{name} has no rows; give this test a recording in which it has"
        yield f"json columns of {name}", list(document["rows"][0])


def find_json(recording):
    space = recording.workspace
    for view in offered(space, "report", "--view", ""):
        yield from describe_document(view, recording.json(view))
    for verb, *operands in ("stacks", recording), ("diff", recording, recording):
        output = space.perfd(verb, *operands, "--format", "json").stdout
        yield from describe_document(f"perfd {verb}", json.loads(output))
    summary = recording.json()
    yield "json views of summary", list(summary["views"])
    yield "json analysis", list(summary["analysis"])
    split = recording.rows("regions", "--by", ",".join(offered(space, "report", "--by", "")))
    yield "json columns of --by", [name for name in split[0]
                                   if name not in summary["views"]["regions"][0]]


def describe_field(field):
    kind = field.type_name.split(".")[-1] or FIELD.Type.Name(field.type)[len("TYPE_"):].lower()
    shape = "[]" if field.label == FIELD.LABEL_REPEATED else ""
    return f"{field.number}:{field.name}:{kind}{shape}"


def describe_types(scope, messages, enums):
    for enum in enums:
        yield f"{scope}.{enum.name}", [f"{value.number}:{value.name}" for value in enum.value]
    for message in messages:
        yield f"{scope}.{message.name}", [describe_field(field) for field in message.field]
        yield from describe_types(f"{scope}.{message.name}", message.nested_type, message.enum_type)


def find_schema(recording):
    space = recording.workspace
    folder = space.installation.proto.parent
    space.run("protoc", f"--proto_path={folder}", "--descriptor_set_out=schema",
              *sorted(folder.glob("*.proto")))
    schema = descriptor_pb2.FileDescriptorSet.FromString((space.path / "schema").read_bytes())
    for file in schema.file:
        yield from describe_types(f"schema {file.package}", file.message_type, file.enum_type)


# By the first word of their headings. Each takes a recording in which every view has rows.
FINDERS = {"files": find_files, "symbols": find_symbols, "constants": find_constants,
           "commands": find_commands, "json": find_json, "schema": find_schema}
