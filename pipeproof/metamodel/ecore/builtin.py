"""The packages that every EMF has: Ecore, which describes `.ecore` files, and the types of XML Schema.

pyecore's own description of Ecore lacks features and types that real files use, so a `.ecore` file is
read like any other XMI, as an instance of the classes here.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from pyecore import ecore

from pipeproof.metamodel.ecore import objects, scalars
from pipeproof.metamodel.ecore.objects import ECORE_URI, Document, Origin

OCL_URI = f"{ECORE_URI}/OCL"
XML_TYPE_URI = "http://www.eclipse.org/emf/2003/XMLType"

# A class is `[abstract] NAME [< SUPERTYPE]`. Its features are `NAME: TYPE`, then any of `*` (many),
# `owned` (containment), `in FEATURE` (the container), `= DEFAULT` and `:= OCL`.
_ECORE_CLASSES = {
    "EObject": [],
    "abstract EModelElement": ["eAnnotations: EAnnotation* owned"],
    "EStringToStringMapEntry": ["key: EString", "value: EString"],
    "EAnnotation < EModelElement": [
        "source: EString",
        "details: EStringToStringMapEntry* owned",
        "eModelElement: EModelElement in eAnnotations",
        "contents: EObject* owned",
        "references: EObject*",
    ],
    "EFactory < EModelElement": [],
    "abstract ENamedElement < EModelElement": ["name: EString"],
    "EPackage < ENamedElement": [
        "nsURI: EString",
        "nsPrefix: EString",
        "eClassifiers: EClassifier* owned",
        "eSubpackages: EPackage* owned",
        "eSuperPackage: EPackage in eSubpackages",
    ],
    "abstract EClassifier < ENamedElement": [
        "instanceClassName: EString",
        "instanceTypeName: EString",
        "ePackage: EPackage in eClassifiers",
        "eTypeParameters: ETypeParameter* owned",
    ],
    "EClass < EClassifier": [
        "abstract: EBoolean",
        "interface: EBoolean",
        "eSuperTypes: EClass*",
        "eOperations: EOperation* owned",
        "eStructuralFeatures: EStructuralFeature* owned",
        "eGenericSuperTypes: EGenericType* owned",
        "eAllSuperTypes: EClass* := eSuperTypes->collect(s | s.eAllSuperTypes->append(s))->asOrderedSet()",
        "eAllStructuralFeatures: EStructuralFeature*"
        " := eAllSuperTypes->append(self).eStructuralFeatures->asOrderedSet()",
        "eAllOperations: EOperation* := eAllSuperTypes->append(self).eOperations->asOrderedSet()",
        "eAttributes: EAttribute* := eStructuralFeatures->selectByKind(EAttribute)",
        "eReferences: EReference* := eStructuralFeatures->selectByKind(EReference)",
        "eAllAttributes: EAttribute* := eAllStructuralFeatures->selectByKind(EAttribute)",
        "eAllReferences: EReference* := eAllStructuralFeatures->selectByKind(EReference)",
        "eAllContainments: EReference* := eAllReferences->select(r | r.containment)",
        "eIDAttribute: EAttribute := let ids = eAllAttributes->select(a | a.iD) in"
        " if ids->isEmpty() then null else ids->first() endif",
    ],
    "EDataType < EClassifier": ["serializable: EBoolean = true"],
    "EEnum < EDataType": ["eLiterals: EEnumLiteral* owned"],
    "EEnumLiteral < ENamedElement": ["value: EInt", "literal: EString", "eEnum: EEnum in eLiterals"],
    "abstract ETypedElement < ENamedElement": [
        "ordered: EBoolean = true",
        "unique: EBoolean = true",
        "lowerBound: EInt",
        "upperBound: EInt = 1",
        "eType: EClassifier",
        "eGenericType: EGenericType owned",
        "many: EBoolean := upperBound > 1 or upperBound = -1",
        "required: EBoolean := lowerBound > 0",
    ],
    "abstract EStructuralFeature < ETypedElement": [
        "changeable: EBoolean = true",
        "volatile: EBoolean",
        "transient: EBoolean",
        "defaultValueLiteral: EString",
        "unsettable: EBoolean",
        "derived: EBoolean",
        "eContainingClass: EClass in eStructuralFeatures",
        "defaultValue: EJavaObject",
    ],
    "EAttribute < EStructuralFeature": [
        "iD: EBoolean",
        "eAttributeType: EDataType := eType.oclAsType(EDataType)",
    ],
    "EReference < EStructuralFeature": [
        "containment: EBoolean",
        "resolveProxies: EBoolean = true",
        "eOpposite: EReference",
        "eKeys: EAttribute*",
        "container: EBoolean := eOpposite <> null and eOpposite.containment",
        "eReferenceType: EClass := eType.oclAsType(EClass)",
    ],
    "EOperation < ETypedElement": [
        "eContainingClass: EClass in eOperations",
        "eTypeParameters: ETypeParameter* owned",
        "eParameters: EParameter* owned",
        "eExceptions: EClassifier*",
        "eGenericExceptions: EGenericType* owned",
    ],
    "EParameter < ETypedElement": ["eOperation: EOperation in eParameters"],
    "ETypeParameter < ENamedElement": ["eBounds: EGenericType* owned"],
    "EGenericType": [
        "eUpperBound: EGenericType owned",
        "eTypeArguments: EGenericType* owned",
        "eLowerBound: EGenericType owned",
        "eTypeParameter: ETypeParameter",
        "eClassifier: EClassifier",
    ],
}
_FEATURE = re.compile(r"(\w+): (\w+)(\*)?( owned)?(?: in (\w+))?(?: = (\w+))?(?: := (.+))?")

_XML_TYPES = {
    "java.lang.String": "String NormalizedString Token Language Name NCName NMTOKEN ID IDREF ENTITY AnyURI"
    " Date DateTime Time Duration GDay GMonth GMonthDay GYear GYearMonth Base64Binary HexBinary"
    " QName NOTATION NMTOKENS IDREFS ENTITIES",
    "java.lang.Object": "AnySimpleType",
    "java.math.BigDecimal": "Decimal",
    "java.math.BigInteger": "Integer NegativeInteger NonNegativeInteger NonPositiveInteger PositiveInteger"
    " UnsignedLong",
    "boolean": "Boolean",
    "byte": "Byte",
    "short": "Short UnsignedByte",
    "int": "Int UnsignedShort",
    "long": "Long UnsignedInt",
    "float": "Float",
    "double": "Double",
    "java.lang.Boolean": "BooleanObject",
    "java.lang.Byte": "ByteObject",
    "java.lang.Short": "ShortObject UnsignedByteObject",
    "java.lang.Integer": "IntObject UnsignedShortObject",
    "java.lang.Long": "LongObject UnsignedIntObject",
    "java.lang.Float": "FloatObject",
    "java.lang.Double": "DoubleObject",
}


@cache
def ecore_package() -> Any:
    package = ecore.EPackage("ecore", ECORE_URI, "ecore")
    types = {name: scalars.data_type(name, java) for name, java in scalars.ECORE_TYPES.items()}
    package.eClassifiers.extend(list(types.values()))
    declarations = []
    for header, features in _ECORE_CLASSES.items():
        name, *parents = header.removeprefix("abstract ").split(" < ")
        supertypes = [types[parent] for parent in parents]
        types[name] = objects.new_class(package, name, supertypes, header.startswith("abstract "))
        declarations += [(types[name], feature) for feature in features]
    for eclass, declaration in declarations:
        objects.add_feature(eclass, _feature(declaration, types))
    return package


def _feature(declaration: str, types: dict[str, Any]) -> Any:
    match = _FEATURE.fullmatch(declaration)
    assert match
    name, type_name, many, owned, container, default, derivation = match.groups()
    target = types[type_name]
    options = {
        "upper": -1 if many else 1,
        "derived": bool(derivation),
        "transient": bool(derivation or container),
    }
    if type(target) is ecore.EClass:
        feature = ecore.EReference(name, target, containment=bool(owned), **options)
    else:
        feature = ecore.EAttribute(name, target, defaultValueLiteral=default, **options)
    if container:
        feature.eOpposite = target.findEStructuralFeature(container)
    if derivation:
        objects.annotate(feature, OCL_URI, {"derivation": derivation})
    return feature


@cache
def _xml_type_package() -> Any:
    package = ecore.EPackage("type", XML_TYPE_URI, "xml.type")
    for java, names in _XML_TYPES.items():
        package.eClassifiers.extend([scalars.data_type(name, java) for name in names.split()])
    objects.new_class(package, "AnyType", [], abstract=False)
    return package


def builtin_uri(uri: str) -> str | None:
    """Files name these packages by namespace, or by their place in an Eclipse installation."""
    for namespace, file in ((ECORE_URI, "Ecore.ecore"), (XML_TYPE_URI, "XMLType.ecore")):
        if uri == namespace or uri.endswith(f"org.eclipse.emf.ecore/model/{file}"):
            return namespace
    return None


@cache
def described(uri: str) -> tuple[Document, dict[Any, Any]]:
    """A built-in package as if read from a `.ecore` file, and what each of its objects stands for."""
    document = Document(uri=uri)
    meanings = {}

    def describe(element: Any, **children: list[Any]) -> Any:
        eclass = ecore_package().getEClassifier(element.eClass.name)
        instance = objects.create(eclass)
        objects.set_origin(instance, Origin(document))
        features = objects.features_of(eclass)
        objects.store(instance, features["name"], [element.name])
        for name, items in children.items():
            if items:
                objects.store(instance, features[name], items)
            for item in items:
                objects.store(item, features[name].eOpposite, [instance])
        meanings[instance] = element
        return instance

    package = ecore_package() if uri == ECORE_URI else _xml_type_package()
    classifiers = [
        describe(each, eStructuralFeatures=list(map(describe, getattr(each, "eStructuralFeatures", []))))
        for each in package.eClassifiers
    ]
    document.roots.append(describe(package, eClassifiers=classifiers))
    return document, meanings


def is_a(instance: Any, class_name: str) -> bool:
    """Whether an object of a `.ecore` document is of the named class of Ecore."""
    return _ecore_class(class_name) in objects.lineage(instance.eClass)


@cache
def _ecore_class(name: str) -> Any:
    return ecore_package().getEClassifier(name)
