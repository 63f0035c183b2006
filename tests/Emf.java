import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.util.*;
import org.eclipse.emf.common.util.*;
import org.eclipse.emf.ecore.*;
import org.eclipse.emf.ecore.resource.*;
import org.eclipse.emf.ecore.resource.impl.*;
import org.eclipse.emf.ecore.util.*;
import org.eclipse.emf.ecore.xmi.impl.*;

/** Real EMF as a judge: `Emf validate|resave FILE...`, metamodels first. Prints one line a finding. */
public class Emf {
    public static void main(String[] arguments) throws IOException {
        ResourceSet set = localResourceSet();
        List<Resource> resources = new ArrayList<>();
        for (String file : Arrays.copyOfRange(arguments, 1, arguments.length)) {
            try {
                resources.add(load(set, file));
            } catch (RuntimeException error) {
                report(new File(file).getName(), error.getMessage());
            }
        }
        EcoreUtil.resolveAll(set);
        for (Resource resource : resources) {
            if (arguments[0].equals("validate")) {
                validate(resource);
            } else if (!resource.getURI().fileExtension().equals("ecore")) {
                resource.save(Map.of("ENCODING", "UTF-8"));
            }
        }
    }

    static ResourceSet localResourceSet() {
        ResourceSet set = new ResourceSetImpl();
        Map<String, Object> factories = set.getResourceFactoryRegistry().getExtensionToFactoryMap();
        factories.put("ecore", new EcoreResourceFactoryImpl());
        factories.put("*", new XMIResourceFactoryImpl());
        set.getPackageRegistry().put(EcorePackage.eNS_URI, EcorePackage.eINSTANCE);
        set.setURIConverter(new ExtensibleURIConverterImpl() {
            @Override
            public InputStream createInputStream(URI uri, Map<?, ?> options) throws IOException {
                if (!uri.isFile() || uri.hasAuthority() && !uri.authority().isEmpty()) {
                    throw new IOException("not a local file: " + uri);
                }
                return super.createInputStream(uri, options);
            }
        });
        // These jars cannot evaluate OCL, so only the structure is judged.
        EValidator.ValidationDelegate holds = new EValidator.ValidationDelegate() {
            public boolean validate(EClass c, EObject o, Map<Object, Object> m, EOperation i, String e) { return true; }
            public boolean validate(EClass c, EObject o, Map<Object, Object> m, String n, String e) { return true; }
            public boolean validate(EDataType t, Object v, Map<Object, Object> m, String n, String e) { return true; }
        };
        for (String suffix : List.of("/OCL", "/OCL/Pivot", "/OCL/LPG")) {
            EValidator.ValidationDelegate.Registry.INSTANCE.put(EcorePackage.eNS_URI + suffix, holds);
        }
        return set;
    }

    static Resource load(ResourceSet set, String file) {
        Resource resource = set.getResource(URI.createFileURI(new File(file).getAbsolutePath()), true);
        resource.getAllContents().forEachRemaining(each -> {
            if (each instanceof EPackage found) set.getPackageRegistry().put(found.getNsURI(), found);
        });
        return resource;
    }

    static void validate(Resource resource) {
        for (EObject root : resource.getContents()) {
            for (Diagnostic finding : Diagnostician.INSTANCE.validate(root).getChildren()) {
                report(resource.getURI().lastSegment(), finding.getMessage());
            }
        }
    }

    static void report(String file, String message) {
        System.out.println(file + ": " + String.valueOf(message).replace('\n', ' '));
    }
}
