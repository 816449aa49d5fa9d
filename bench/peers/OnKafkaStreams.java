import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/** The tutorial job of docs/performance.md, with the defaults of Kafka Streams but a commit every 100 ms. */
public class OnKafkaStreams {
    static final ObjectMapper JSON = new ObjectMapper();
    static final Map<String, Integer> WINDOWS = Map.of("1d", 1, "7d", 7, "30d", 30, "90d", 90);

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Event(String kind, String actor, String day) {}

    public static class Counters {
        public int comments;
        public Map<Long, Integer> days = new HashMap<>();

        Counters count(long age) {
            comments++;
            if (age < WINDOWS.get("90d")) days.merge(age, 1, Integer::sum);
            return this;
        }

        Object row() {
            Map<String, Integer> row = new HashMap<>(Map.of("comments", comments));
            WINDOWS.forEach((name, span) -> row.put(name,
                days.entrySet().stream().filter(day -> day.getKey() < span).mapToInt(Map.Entry::getValue).sum()));
            return row;
        }
    }

    public static void main(String[] arguments) {
        String broker = arguments[0], source = arguments[1], name = arguments[2], folder = arguments[3];
        long asOf = LocalDate.parse(arguments[4]).toEpochDay();
        var builder = new StreamsBuilder();
        var grouped = Grouped.with(Serdes.String(), json(Event.class));
        var comments = builder.stream(source, Consumed.with(Serdes.String(), json(Event.class)))
            .filter((key, event) -> event.kind().equals("comment") || event.kind().equals("inline_comment"));
        publish(comments.groupByKey(grouped), name + ".pull-requests", asOf);
        publish(comments.groupBy((key, event) -> event.actor().toLowerCase(Locale.ROOT), grouped),
            name + ".reviewers", asOf);

        var settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, name);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, folder);
        settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 100);
        new KafkaStreams(builder.build(), settings).start();
    }

    static void publish(KGroupedStream<String, Event> comments, String topic, long asOf) {
        comments.aggregate(Counters::new,
                (key, comment, counters) -> counters.count(asOf - LocalDate.parse(comment.day()).toEpochDay()),
                Materialized.with(Serdes.String(), json(Counters.class)))
            .toStream()
            .mapValues(Counters::row)
            .to(topic, Produced.with(Serdes.String(), json(Object.class)));
    }

    static <T> Serde<T> json(Class<T> type) {
        return Serdes.serdeFrom((topic, value) -> {
            try {
                return JSON.writeValueAsBytes(value);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }, (topic, bytes) -> {
            try {
                return bytes == null ? null : JSON.readValue(bytes, type);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        });
    }
}
