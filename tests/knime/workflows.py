"""Small workflows, written as KNIME writes them."""

import csv
import zipfile

from pipeproof.generators.knime import nodes
from pipeproof.generators.knime.canvas import Canvas, Outlet
from pipeproof.generators.knime.config import numbered
from pipeproof.importers.knime.columns import Kind

CELL = "org.knime.core.data.def.{}Cell".format
PEOPLE = """\
id,name,city,age,score,day
1,Ann,a10,20,2.5,01.02.2024
2,bob,a9,,-2.5,1.2.2024
3,,a9,25,,31.12.2023
4,Dee 7,,,0.0,
5,Ann,a10,41,7.5,x
"""
CITIES = "town,id,name\na9,1,Nine\na9,2,Neun\nb,3,Bee\n,4,None\n"
TABLES = {
    "people": (
        PEOPLE,
        {"id": "int", "name": "string", "city": "string", "age": "int", "score": "double", "day": "string"},
    ),
    "cities": (CITIES, {"town": "string", "id": "int", "name": "string"}),
}


def node(class_name, model, outputs=1):
    return nodes.Native(class_name.rpartition(".")[2], class_name, model, outputs)


def columns(*included, excluded=None):
    return {
        "filter-type": "STANDARD",
        "included_names": list(included),
        "excluded_names": list(excluded or ()),
        "enforce_option": "EnforceInclusion" if excluded is None else "EnforceExclusion",
    }


def handler(name, **settings):
    return {"factoryID": f"org.knime.handlers.{name}MissingCellHandlerFactory", "settings": settings}


def missing_value(by_name=None, **by_type):
    listed = [{"colNames": [name], "settings": each} for name, each in (by_name or {}).items()]
    model = {
        "columnSettings": numbered(listed),
        "dataTypeSettings": {CELL(type): each for type, each in by_type.items()},
    }
    return node("preproc.pmml.missingval.compute.MissingValueHandler", model, 2)


class Workflow:
    """Starts with readers for `people` (node 1) and `cities` (node 2), whose files are inside."""

    def __init__(self, lists_columns=True):
        self.canvas = Canvas()
        for name, (_, kinds) in TABLES.items():
            reader = nodes.csv_reader(f"{name}.csv", {key: Kind(each) for key, each in kinds.items()})
            if not lists_columns:
                del reader.model["table_spec_config_Internals"]
            self.canvas.add(reader, (), name)

    def add(self, native, *sources):
        outlets = tuple(each if isinstance(each, Outlet) else Outlet(each) for each in sources or [1])
        return self.canvas.add(native, outlets, "").node

    def files(self):
        data = {f"data/{name}.csv": text for name, (text, _) in TABLES.items()}
        return dict(self.canvas.files(None)) | data

    def write(self, path, files=None):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in (files or self.files()).items():
                archive.writestr(f"Flow/{name}", text)
        return path


def read_columns(path):
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return {name: [row[place] if row else "" for row in rows] for place, name in enumerate(header)}
