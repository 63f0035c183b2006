"""Short ways to write the text of `.ecore` and XMI files."""

from xml.sax.saxutils import quoteattr

ECORE = "http://www.eclipse.org/emf/2002/Ecore"
_HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n'
_NAMESPACES = {
    "xmi:version": "2.0",
    "xmlns:xmi": "http://www.omg.org/XMI",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
}


def element(tag, /, *children, **attributes):
    written = "".join(f" {name}={quoteattr(str(value))}" for name, value in attributes.items())
    return "\n".join([f"<{tag}{written}>", *children, f"</{tag}>"]) if children else f"<{tag}{written}/>"


def package(*children, name="m"):
    header = _NAMESPACES | {"xmlns:ecore": ECORE, "name": name, "nsURI": f"urn:{name}", "nsPrefix": name}
    return _HEADER + element("ecore:EPackage", *children, **header)


def instance(eclass, /, *children, **attributes):
    return _HEADER + element(f"m:{eclass}", *children, **_NAMESPACES, **{"xmlns:m": "urn:m"}, **attributes)


def _typed(tag, kind, name, children, attributes):
    return element(tag, *children, **{"xsi:type": f"ecore:{kind}"}, name=name, **attributes)


def _type(name):
    return name if "#" in name else f"ecore:EDataType {ECORE}#//{name}"


def eclass(name, *children, **attributes):
    return _typed("eClassifiers", "EClass", name, children, attributes)


def data_type(name, java, *children):
    return _typed("eClassifiers", "EDataType", name, children, {"instanceClassName": java})


def enum(name, /, **literals):
    numbered = enumerate(literals.items())
    children = [element("eLiterals", name=key, value=value, literal=text) for value, (key, text) in numbered]
    return _typed("eClassifiers", "EEnum", name, children, {})


def attribute(name, type_name, *children, **attributes):
    return _typed(
        "eStructuralFeatures", "EAttribute", name, children, {"eType": _type(type_name)} | attributes
    )


def reference(name, target, *children, **attributes):
    target = target if "#" in target else f"#//{target}"
    return _typed("eStructuralFeatures", "EReference", name, children, {"eType": target} | attributes)


def operation(name, result, *children, **parameters):
    declared = [element("eParameters", name=key, eType=_type(value)) for key, value in parameters.items()]
    return element(
        "eOperations", *children, *declared, name=name, **({"eType": _type(result)} if result else {})
    )


def ocl(source=f"{ECORE}/OCL/Pivot", /, **details):
    entries = [element("details", key=key, value=value) for key, value in details.items()]
    return element("eAnnotations", *entries, source=source)
