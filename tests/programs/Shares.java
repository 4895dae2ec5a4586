/** Spends three quarters of its work in one method. With an argument, it then waits for input. */
public class Shares {
    static long heavy(long state) {
        for (int i = 0; i < 30000; i++)
            state = state * state + i;
        return state;
    }

    static long light(long state) {
        for (int i = 0; i < 10000; i++)
            state = state * state + i;
        return state;
    }

    static long both(long state) {
        return light(heavy(state));
    }

    public static void main(String[] arguments) throws java.io.IOException {
        long state = 1;

        System.out.println(ProcessHandle.current().pid());
        for (int i = 0; i < 10000; i++)
            state = both(state);
        System.out.println(state == 0 ? "zero" : "done");
        if (arguments.length > 0)
            System.in.read();
    }
}
