import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import opennlp.tools.ml.maxent.GISTrainer;
import opennlp.tools.ml.model.Event;
import opennlp.tools.ml.model.OnePassDataIndexer;
import opennlp.tools.util.ObjectStreamUtils;
import opennlp.tools.util.TrainingParameters;

/** Times OpenNLP's GIS on indexed events. Arguments: an event file, iterations, threads, runs. */
public class OpenNlpGis {
    public static void main(String[] arguments) throws Exception {
        var events = Files.lines(Path.of(arguments[0]))
                .map(line -> line.split(" "))
                .map(words -> new Event(words[0], Arrays.copyOfRange(words, 1, words.length)))
                .toList();
        var parameters = new TrainingParameters();
        parameters.put("Cutoff", 1);
        parameters.put("PrintMessages", false);
        var indexer = new OnePassDataIndexer();
        indexer.init(parameters, new HashMap<>());
        indexer.index(ObjectStreamUtils.createObjectStream(events));
        for (int run = 0; run < Integer.parseInt(arguments[3]); run++) {
            var trainer = new GISTrainer();
            trainer.init(parameters, new HashMap<>());
            long start = System.nanoTime();
            trainer.trainModel(Integer.parseInt(arguments[1]), indexer, Integer.parseInt(arguments[2]));
            System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
        }
    }
}
