/*
 * Lays out the timeline's rows. Each lane has a row that sums it up, and its strips below that once
 * it is open. A large job also has a thin row for every process.
 */
/* global timelineWords, words */
/* exported TimelineRows */
'use strict';

const STRIP_HEIGHTS = {marks: 14, gaps: 14, waits: 14, samples: 14, scheduler: 10, counter: 26};
const STRIP_HEIGHT = 17;
const LANE_HEIGHT = 22;
const LANE_GAP = 6;
const THIN_ROWS_HEIGHT = 420;
/* With more strips than this, all lanes are closed at first. */
const OPEN_STRIPS_MAX = 44;

class TimelineRows {
    constructor(model) {
        this.model = model;
        this.processes = model.lanes.filter(lane => !lane.isHost);
        this.listed = new Set(model.lanes.filter(lane => lane.isDetailed));
        this.isLarge = this.listed.size < model.lanes.length;
        this.hiddenKinds = new Set();

        const fits = this.processes.flatMap(lane => lane.strips).length <= OPEN_STRIPS_MAX;
        this.open = new Set(fits || this.processes.length === 1 ? this.processes : []);
        this.layOut();
    }

    add(type, height, fields) {
        this.all.push({type, top: this.height, height, ...fields});
        this.height += height + (type === 'thin' ? 0 : 1);
    }

    addStrips(lane) {
        const strips = lane.strips.filter(strip => !this.hiddenKinds.has(strip.kind));
        const threads = new Set(lane.strips.map(strip => strip.thread).filter(Boolean));

        strips.forEach((strip, i) => {
            const previous = strips[i - 1];
            const isFirst = !previous || strip.thread !== previous.thread;

            if (isFirst && strip.thread && threads.size > 1)
                this.add('heading', STRIP_HEIGHT,
                         {lane, title: timelineWords.thread(strip.thread)});
            else if (isFirst || strip.kind !== previous.kind)
                this.height += 2;
            this.add('strip', STRIP_HEIGHTS[strip.kind] || STRIP_HEIGHT, {
                lane,
                strip,
                kind: strip.kind,
                title: timelineWords.strip(strip),
                continues: !isFirst && strip.kind === previous.kind &&
                           ['calls', 'samples'].includes(strip.kind),
            });
        });
        this.height += LANE_GAP;
    }

    addLane(lane) {
        this.add('lane', LANE_HEIGHT, {lane, title: timelineWords.lane(lane)});
        if (this.open.has(lane))
            this.addStrips(lane);
        else if (lane.strips.some(strip => strip.kind === 'gpu'))
            this.add('gpus', STRIP_HEIGHTS.waits, {lane, title: 'GPU'});
        this.height += 1;
    }

    addThinRows() {
        const {processes} = this;
        const height = Math.max(1, Math.floor(THIN_ROWS_HEIGHT / processes.length));
        const step = 2 ** Math.ceil(Math.log2(24 / height));
        const noun = processes[0].rank === null ? 'processes' : 'ranks';

        this.height += LANE_GAP;
        this.add('heading', LANE_HEIGHT,
                  {title: `${words.count(processes.length)} ${noun}; click one to list it above`});
        processes.forEach((lane, i) => this.add('thin', height, {
            lane, title: timelineWords.lane(lane), continues: i % step > 0,
        }));
        this.height += LANE_HEIGHT;
    }

    layOut() {
        const listed = this.model.lanes.filter(lane => this.listed.has(lane));

        this.all = [];
        this.height = 2;
        listed.filter(lane => !lane.isHost).forEach(lane => this.addLane(lane));
        if (this.isLarge)
            this.addThinRows();
        if (!this.hiddenKinds.has('counter'))
            listed.filter(lane => lane.isHost).forEach(lane => this.addLane(lane));
        this.byLane = new Map(listed.map(lane => [lane, []]));
        this.all.filter(row => row.lane && row.type !== 'thin')
            .forEach(row => this.byLane.get(row.lane).push(row));
    }

    between(top, bottom) {
        return this.all.filter(row => row.top + row.height > top && row.top <= bottom);
    }

    /* The row where a message of this thread starts or ends. */
    anchor(thread, time) {
        const rows = this.byLane.get(thread.lane) || [];
        const calls = rows.filter(({kind, strip}) => kind === 'calls' && strip.thread === thread);

        return calls.findLast(row => row.strip.at(time)) || calls[0] || rows[0];
    }

    /* The strips that a row draws. Those of a lane's own row are its main thread's. */
    static strips(row) {
        if (row.type === 'heading')
            return [];
        return row.strip ? [row.strip] : row.lane.strips.filter(
            strip => row.type === 'gpus' ? strip.kind === 'gpu'
                                         : strip.thread && strip.thread.isMain && !strip.levels);
    }
}
