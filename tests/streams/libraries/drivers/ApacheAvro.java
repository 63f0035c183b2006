import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.Encoder;
import org.apache.avro.io.EncoderFactory;

/** Reads lines of SCHEMA and BYTES with Apache Avro, and writes each datum again, in blocks that state their size. */
public class ApacheAvro {
    public static void main(String[] arguments) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            String[] parts = line.split(" ", -1);
            Schema schema = new Schema.Parser().parse(new String(Base64.getDecoder().decode(parts[0]), StandardCharsets.UTF_8));
            byte[] data = Base64.getDecoder().decode(parts[1]);
            Object datum = new GenericDatumReader<>(schema).read(null, DecoderFactory.get().binaryDecoder(data, null));
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            Encoder encoder = EncoderFactory.get().blockingBinaryEncoder(out, null);
            new GenericDatumWriter<>(schema).write(datum, encoder);
            encoder.flush();
            System.out.println(Base64.getEncoder().encodeToString(out.toByteArray()));
        }
    }
}
