import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Fits tanh(x w + b) v to x squared, then holds the network's second derivative against differences. */
public class Fit {
    interface Gtape extends Library {
        int FLOAT64 = 2, TRAINABLE = 1, WATCH_VARIABLES = 4;

        Pointer gtape_open();
        void gtape_close(Pointer context);
        String gtape_message(Pointer context);
        void gtape_release(Pointer handle);
        int gtape_constant(Pointer context, int type, long[] dims, int rank, double[] data, long size, Pointer[] out);
        int gtape_variable(Pointer context, String name, Pointer initial, int flags, Pointer[] out);
        int gtape_assign(Pointer context, Pointer variable, Pointer value);
        int gtape_read(Pointer context, Pointer tensor, double[] data, long size);
        int gtape_apply(Pointer context, String op, String attributes, Pointer[] inputs, int inputCount,
                        Pointer[] outputs, int outputCount);
        int gtape_tape_new(Pointer context, int flags, Pointer[] out);
        int gtape_tape_start(Pointer context, Pointer tape);
        int gtape_tape_watch(Pointer context, Pointer tape, Pointer tensor);
        int gtape_tape_gradient(Pointer context, Pointer tape, Pointer[] targets, int targetCount, Pointer[] sources,
                                int sourceCount, Pointer[] upstream, Pointer[] gradients);
    }

    static final int HIDDEN = 8;
    static final Gtape gtape = Native.load("gtape", Gtape.class);
    static final Pointer context = gtape.gtape_open();
    static final Pointer[] weights = new Pointer[3];
    static final List<Pointer> temporaries = new ArrayList<>();

    static void check(int status) {
        if (status != 0) {
            throw new IllegalStateException(gtape.gtape_message(context));
        }
    }

    static Pointer temporary(Pointer handle) {
        temporaries.add(handle);
        return handle;
    }

    static Pointer matrix(int rows, double... data) {
        Pointer[] out = new Pointer[1];
        long[] dims = {rows, data.length / rows};
        check(gtape.gtape_constant(context, Gtape.FLOAT64, dims, 2, data, 8L * data.length, out));
        return temporary(out[0]);
    }

    static Pointer op(String name, Pointer... inputs) {
        Pointer[] out = new Pointer[1];
        check(gtape.gtape_apply(context, name, null, inputs, inputs.length, out, 1));
        return temporary(out[0]);
    }

    static double numberIn(Pointer tensor) {
        double[] number = new double[1];
        check(gtape.gtape_read(context, tensor, number, 8));
        return number[0];
    }

    static Pointer recording(int flags) {
        Pointer[] out = new Pointer[1];
        check(gtape.gtape_tape_new(context, flags, out));
        check(gtape.gtape_tape_start(context, out[0]));
        return temporary(out[0]);
    }

    static Pointer[] gradients(Pointer tape, Pointer target, Pointer... sources) {
        Pointer[] out = new Pointer[sources.length];
        check(gtape.gtape_tape_gradient(context, tape, new Pointer[] {target}, 1, sources, sources.length, null, out));
        temporaries.addAll(List.of(out));
        return out;
    }

    static Pointer network(Pointer x) {
        return op("MatMul", op("Tanh", op("AddV2", op("MatMul", x, weights[0]), weights[1])), weights[2]);
    }

    static double train(double[] x, double[] y) {
        Pointer tape = recording(Gtape.WATCH_VARIABLES);
        Pointer loss = op("L2Loss", op("Sub", network(matrix(x.length, x)), matrix(y.length, y)));
        Pointer[] slopes = gradients(tape, loss, weights);
        for (int i = 0; i < weights.length; i++) {
            check(gtape.gtape_assign(context, weights[i], op("Sub", weights[i], op("Mul", matrix(1, 0.02), slopes[i]))));
        }
        double result = numberIn(loss);
        temporaries.forEach(gtape::gtape_release);
        temporaries.clear();
        return result;
    }

    static double secondDerivative(double at) {
        Pointer x = matrix(1, at);
        Pointer outer = recording(0);
        Pointer inner = recording(0);
        check(gtape.gtape_tape_watch(context, outer, x));
        check(gtape.gtape_tape_watch(context, inner, x));
        return numberIn(gradients(outer, gradients(inner, network(x), x)[0], x)[0]);
    }

    static double valueAt(double x) {
        return numberIn(network(matrix(1, x)));
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < weights.length; i++) {
            int pace = i + 1;
            double[] start = IntStream.rangeClosed(1, HIDDEN).mapToDouble(j -> Math.sin(pace * j)).toArray();
            Pointer[] out = new Pointer[1];
            check(gtape.gtape_variable(context, null, matrix(i < 2 ? 1 : HIDDEN, start), Gtape.TRAINABLE, out));
            weights[i] = out[0];
        }
        double[] x = IntStream.range(0, 9).mapToDouble(i -> i / 4.0 - 1).toArray();
        double[] y = IntStream.range(0, 9).mapToDouble(i -> x[i] * x[i]).toArray();
        double loss = 0;
        for (int step = 0; step < 3000; step++) {
            loss = train(x, y);
        }
        double curvature = secondDerivative(0.5);
        double difference = (valueAt(0.501) - 2 * valueAt(0.5) + valueAt(0.499)) / 1e-6;
        System.out.printf(Locale.ROOT, "loss %.6f, second derivative %.6f%n", loss, curvature);
        gtape.gtape_close(context);
        System.exit(loss < 0.005 && Math.abs(curvature - difference) < 1e-4 ? 0 : 1);
    }
}
