// Fits tanh(x w + b) v to x squared, then holds the network's second derivative against differences.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Runtime.InteropServices;

static class Fit {
    const string Library = "libgtape.so.0";
    const int Float64 = 2, Trainable = 1, WatchVariables = 4;

    [DllImport(Library)] static extern IntPtr gtape_open();
    [DllImport(Library)] static extern void gtape_close(IntPtr context);
    // Not a string, which the runtime would free.
    [DllImport(Library)] static extern IntPtr gtape_message(IntPtr context);
    [DllImport(Library)] static extern void gtape_release(IntPtr handle);
    [DllImport(Library)] static extern int gtape_constant(
        IntPtr context, int type, long[] dims, int rank, double[] data, long size, out IntPtr tensor);
    [DllImport(Library)] static extern int gtape_variable(
        IntPtr context, string name, IntPtr initial, int flags, out IntPtr variable);
    [DllImport(Library)] static extern int gtape_assign(IntPtr context, IntPtr variable, IntPtr value);
    [DllImport(Library)] static extern int gtape_read(IntPtr context, IntPtr tensor, out double data, long size);
    [DllImport(Library)] static extern int gtape_apply(
        IntPtr context, string op, string attributes, IntPtr[] inputs, int inputCount, out IntPtr y, int outputCount);
    [DllImport(Library)] static extern int gtape_tape_new(IntPtr context, int flags, out IntPtr tape);
    [DllImport(Library)] static extern int gtape_tape_start(IntPtr context, IntPtr tape);
    [DllImport(Library)] static extern int gtape_tape_watch(IntPtr context, IntPtr tape, IntPtr tensor);
    [DllImport(Library)] static extern int gtape_tape_gradient(
        IntPtr context, IntPtr tape, ref IntPtr target, int targetCount, IntPtr[] sources, int sourceCount,
        IntPtr[] upstream, [Out] IntPtr[] gradients);

    const int Hidden = 8;
    static readonly IntPtr context = gtape_open();
    static readonly IntPtr[] weights = new IntPtr[3];
    static readonly List<IntPtr> temporaries = new List<IntPtr>();

    static void Check(int status) {
        if (status != 0) {
            throw new InvalidOperationException(Marshal.PtrToStringAnsi(gtape_message(context)));
        }
    }

    static IntPtr Temporary(IntPtr handle) {
        temporaries.Add(handle);
        return handle;
    }

    static IntPtr Matrix(int rows, params double[] data) {
        long[] dims = {rows, data.Length / rows};
        Check(gtape_constant(context, Float64, dims, 2, data, 8L * data.Length, out IntPtr tensor));
        return Temporary(tensor);
    }

    static IntPtr Op(string name, params IntPtr[] inputs) {
        Check(gtape_apply(context, name, null, inputs, inputs.Length, out IntPtr y, 1));
        return Temporary(y);
    }

    static double NumberIn(IntPtr tensor) {
        Check(gtape_read(context, tensor, out double number, 8));
        return number;
    }

    static IntPtr Recording(int flags) {
        Check(gtape_tape_new(context, flags, out IntPtr tape));
        Check(gtape_tape_start(context, tape));
        return Temporary(tape);
    }

    static IntPtr[] Gradients(IntPtr tape, IntPtr target, params IntPtr[] sources) {
        var gradients = new IntPtr[sources.Length];
        Check(gtape_tape_gradient(context, tape, ref target, 1, sources, sources.Length, null, gradients));
        temporaries.AddRange(gradients);
        return gradients;
    }

    static IntPtr Network(IntPtr x) =>
        Op("MatMul", Op("Tanh", Op("AddV2", Op("MatMul", x, weights[0]), weights[1])), weights[2]);

    static double Train(double[] x, double[] y) {
        IntPtr tape = Recording(WatchVariables);
        IntPtr loss = Op("L2Loss", Op("Sub", Network(Matrix(x.Length, x)), Matrix(y.Length, y)));
        IntPtr[] slopes = Gradients(tape, loss, weights);
        for (int i = 0; i < weights.Length; i++) {
            Check(gtape_assign(context, weights[i], Op("Sub", weights[i], Op("Mul", Matrix(1, 0.02), slopes[i]))));
        }
        double result = NumberIn(loss);
        temporaries.ForEach(gtape_release);
        temporaries.Clear();
        return result;
    }

    static double SecondDerivative(double at) {
        IntPtr x = Matrix(1, at);
        IntPtr outer = Recording(0);
        IntPtr inner = Recording(0);
        Check(gtape_tape_watch(context, outer, x));
        Check(gtape_tape_watch(context, inner, x));
        return NumberIn(Gradients(outer, Gradients(inner, Network(x), x)[0], x)[0]);
    }

    static double ValueAt(double x) => NumberIn(Network(Matrix(1, x)));

    static double[] Table(int count, Func<int, double> entry) {
        var table = new double[count];
        for (int i = 0; i < count; i++) {
            table[i] = entry(i);
        }
        return table;
    }

    static int Main() {
        for (int i = 0; i < weights.Length; i++) {
            IntPtr initial = Matrix(i < 2 ? 1 : Hidden, Table(Hidden, j => Math.Sin((i + 1) * (j + 1))));
            Check(gtape_variable(context, null, initial, Trainable, out weights[i]));
        }
        double[] x = Table(9, i => i / 4.0 - 1);
        double[] y = Table(9, i => x[i] * x[i]);
        double loss = 0;
        for (int step = 0; step < 3000; step++) {
            loss = Train(x, y);
        }
        double curvature = SecondDerivative(0.5);
        double difference = (ValueAt(0.501) - 2 * ValueAt(0.5) + ValueAt(0.499)) / 1e-6;
        Console.WriteLine(
            string.Format(CultureInfo.InvariantCulture, "loss {0:F6}, second derivative {1:F6}", loss, curvature));
        gtape_close(context);
        return loss < 0.005 && Math.Abs(curvature - difference) < 1e-4 ? 0 : 1;
    }
}
