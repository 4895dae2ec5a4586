// Spends its time in one function.
function heavy(state) {
    for (let i = 0; i < 100000; i++)
        state = (Math.imul(state, state) + i) | 0;
    return state;
}

function outer() {
    let state = 1;

    for (let i = 0; i < 3000; i++)
        state = heavy(state);
    return state;
}

console.log(process.pid);
outer();
