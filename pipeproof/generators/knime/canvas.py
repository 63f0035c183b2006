"""A workflow as it is built: nodes, their connections and their places."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeproof.generators.knime.config import Config, to_xml
from pipeproof.generators.knime.nodes import Native

_RELEASE = "5.3.2"
_VENDOR = "KNIME AG, Zurich, Switzerland"
_STEP_X, _STEP_Y, _SIZE = 160, 160, 80


class Outlet(NamedTuple):
    node: int
    port: int = 1


@dataclass
class _Placed:
    native: Native
    sources: tuple[Outlet, ...]
    annotation: str
    column: int
    row: int


@dataclass
class Canvas:
    nodes: list[_Placed] = field(default_factory=list)
    _taken: set[tuple[int, int]] = field(default_factory=set)

    def add(self, native: Native, sources: tuple[Outlet, ...], annotation: str) -> Outlet:
        """To the right of what it reads, on the first free row. Writers take the rows between."""
        before = [self.nodes[each.node - 1] for each in sources]
        column = max((each.column for each in before), default=-1) + 1
        row = (before[0].row if before else 0) + (native.outputs == 0)
        while (column, row) in self._taken:
            row += 2
        self._taken.add((column, row))
        self.nodes.append(_Placed(native, sources, annotation, column, row))
        return Outlet(len(self.nodes))

    def files(self, description: str | None) -> Iterator[tuple[str, str]]:
        yield "workflow.knime", to_xml("workflow.knime", self._workflow(description))
        for id, node in enumerate(self.nodes, 1):
            yield _settings_file(node, id), to_xml("settings.xml", _settings(node))

    def _workflow(self, description: str | None) -> Config:
        wires = [
            (each, id, port) for id, n in enumerate(self.nodes, 1) for port, each in enumerate(n.sources, 1)
        ]
        return {
            **{"created_by": _RELEASE, "created_by_nightly": False, "version": "5.1.0", "name": None},
            "authorInformation": {
                **{"authored-by": "pipeproof", "authored-when": "1980-01-01 00:00:00 +0000"},
                **{"lastEdited-by": None, "lastEdited-when": None},
            },
            **{"customDescription": description, "state": "IDLE", "workflow_credentials": {}},
            "nodes": {f"node_{id}": _listing(node, id) for id, node in enumerate(self.nodes, 1)},
            "connections": {f"connection_{place}": _connection(*wire) for place, wire in enumerate(wires)},
            "workflow_editor_settings": {f"workflow.editor.{key}": value for key, value in _EDITOR.items()},
        }


_EDITOR = {"snapToGrid": True, "ShowGrid": False, "gridX": 20, "gridY": 20, "zoomLevel": 1.0}
_EDITOR |= {"curvedConnections": True, "connectionWidth": 2}


def _settings_file(node: _Placed, id: int) -> str:
    return f"{re.sub('[^A-Za-z ]', '_', node.native.name)} (#{id})/settings.xml"


def _listing(node: _Placed, id: int) -> Config:
    return {
        **{"id": id, "node_settings_file": _settings_file(node, id), "node_is_meta": False},
        **{"node_type": "NativeNode", "ui_classname": "org.knime.core.node.workflow.NodeUIInformation"},
        "ui_settings": {"extrainfo.node.bounds": [node.column * _STEP_X, node.row * _STEP_Y, _SIZE, _SIZE]},
    }


def _connection(source: Outlet, target: int, port: int) -> Config:
    return {
        **{"sourceID": source.node, "destID": target, "sourcePort": source.port, "destPort": port},
        "ui_classname": "org.knime.core.node.workflow.ConnectionUIInformation",
        "ui_settings": {"extrainfo.conn.bendpoints_size": 0},
    }


def _settings(node: _Placed) -> Config:
    native, bundle = node.native, node.native.bundle
    white, place = (
        0xFFFFFF,
        {"x-coordinate": node.column * _STEP_X - 35, "y-coordinate": node.row * _STEP_Y + _SIZE},
    )
    style: Config = {"start": 0, "length": len(node.annotation.encode("utf-16-le", "surrogatepass")) // 2}
    style |= {"fontname": "Arial", "fontstyle": 0, "fontsize": 9, "fgcolor": 0}
    groups: Config = (
        {"node_creation_config": {name: {} for name in native.port_groups}} if native.port_groups else {}
    )
    return {
        **{"node_file": "settings.xml", "flow_stack": {}},
        "internal_node_subsettings": {"memory_policy": "CacheSmallInMemory"},
        "model": native.model,
        "nodeAnnotation": {
            **{"text": node.annotation, "contentType": "text/plain", "bgcolor": white, **place},
            **{
                "width": _STEP_X - 10,
                "height": 60,
                "alignment": "CENTER",
                "borderSize": 0,
                "borderColor": white,
            },
            **{"defFontSize": 9, "annotation-version": 20230412, "styles": {"style_0": style}},
        },
        **{"customDescription": None, "state": "IDLE", "factory": native.factory, "node-name": native.name},
        **{"node-bundle-name": bundle.name, "node-bundle-symbolic-name": bundle.id},
        **{
            "node-bundle-vendor": _VENDOR,
            "node-bundle-version": _RELEASE,
            "node-feature-name": bundle.feature,
        },
        "node-feature-symbolic-name": f"org.knime.features.{bundle.feature_id}.feature.group",
        **{"node-feature-vendor": _VENDOR, "node-feature-version": _RELEASE, "factory_settings": {}},
        **{**groups, "name": native.name, "hasContent": False, "isInactive": False},
        "ports": {f"port_{n}": {"index": n, "port_dir_location": None} for n in range(1, native.outputs + 1)},
        "filestores": {"file_store_location": None, "file_store_id": None},
    }
