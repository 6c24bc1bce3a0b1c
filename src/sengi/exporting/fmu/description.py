"""modelDescription.xml, which tells a tool a unit's variables."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

import sengi
from sengi.exporting.blueprint import Blueprint

_LONGEST_NAME = 200


class Variable(NamedTuple):
    name: str
    causality: str
    start: float
    unit: str | None


def variables_of(blueprint: Blueprint) -> list[Variable]:
    """In the order of their value references. With feedback, a parameter says where each output starts."""
    units, (inputs, outputs) = blueprint.networks[0].units, blueprint.scaling
    rest = outputs.undone(np.resize(blueprint.rest, len(outputs.scale)))
    sides = [
        ("", "input", blueprint.input_names, inputs.offset),
        ("", "output", blueprint.output_names, rest),
    ]
    sides += [("initial_", "parameter", blueprint.output_names, rest)] * blueprint.has_feedback
    found: dict[str, Variable] = {}
    for prefix, causality, names, starts in sides:
        for name, start in zip(names, starts.tolist(), strict=True):
            own = _plain(prefix + name) or causality
            while own in found or own == "time":  # which tools give to their own clock
                own += "_"
            found[own] = Variable(own, causality, start, _plain(units.get(name, "")) or None)
    return list(found.values())


def description(blueprint: Blueprint, title: str, identifier: str, guid: str, sources: list[str]) -> bytes:
    variables, step = variables_of(blueprint), repr(float(blueprint.sample_time or 1))
    root = Element("fmiModelDescription", fmiVersion="2.0", modelName=_plain(title), guid=guid)
    root.attrib |= {"generationTool": f"sengi {sengi.__version__}", "numberOfEventIndicators": "0"}
    abilities = dict.fromkeys(["canHandleVariableCommunicationStepSize", "canGetAndSetFMUstate"], "true")
    files = SubElement(SubElement(root, "CoSimulation", abilities, modelIdentifier=identifier), "SourceFiles")
    for name in sources:
        SubElement(files, "File", name=name)
    if units := dict.fromkeys(variable.unit for variable in variables if variable.unit):
        SubElement(root, "UnitDefinitions").extend(Element("Unit", name=unit) for unit in units)
    SubElement(root, "DefaultExperiment", startTime="0", stopTime=repr(100 * float(step)), stepSize=step)
    SubElement(root, "ModelVariables").extend(_element(*pair) for pair in enumerate(variables))

    structure, inputs = SubElement(root, "ModelStructure"), len(blueprint.input_names)
    outputs = [str(inputs + 1 + number) for number in range(len(blueprint.output_names))]
    direct = " ".join(map(str, range(1, 1 + inputs))) * _acts_at_once(blueprint)
    SubElement(structure, "Outputs").extend(Element("Unknown", index=i, dependencies=direct) for i in outputs)
    SubElement(structure, "InitialUnknowns").extend(Element("Unknown", index=i) for i in outputs)
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)


def _element(reference: int, variable: Variable) -> Element:
    name, causality, start, unit = variable
    element = Element("ScalarVariable", name=name, valueReference=str(reference), causality=causality)
    element.set("variability", "fixed" if causality == "parameter" else "continuous")
    SubElement(
        element,
        "Real",
        ({} if causality == "output" else {"start": repr(start)}) | ({"unit": unit} if unit else {}),
    )
    return element


def _acts_at_once(blueprint: Blueprint) -> bool:
    """If not, a tool can close a loop round the unit with no equation to solve."""
    return not blueprint.warmup or 0 in blueprint.networks[0].topology.lags(0)


def _plain(text: str) -> str:
    """XML cannot hold every character."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_NAME]).strip()
