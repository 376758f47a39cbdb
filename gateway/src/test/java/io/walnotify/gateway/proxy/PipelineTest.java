package io.walnotify.gateway.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Rewrite;
import io.walnotify.hub.fanout.Subscription;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PipelineTest {
    private static final Plan.Step LISTEN = new Plan.Step(
            new Command.Subscribe("LISTEN", List.of(new Command.Change(true, "c")), List.of(0)), Plan.Form.AS_UNLISTEN);

    private final Pipeline pipeline = new Pipeline();

    /** The letters are message types; {@code >} marks the client's and {@code <} the server's. Z is idle, and z is not. */
    @ParameterizedTest
    @CsvSource(textBlock = """
            a query,                             >Q <CZ
            queries behind one that fails,       >QQ <EZ <CZ
            a batch,                             >PBDES <12nCZ
            a Sync that comes late,              >PBE <12C >S <Z
            a transaction,                       >Q <Cz >PBES <12Cz >Q <CZ
            an error skips what was sent,        >PBEQSPS <1EZ <1Z
            an error skips what is sent later,   >P <E >BEQ >S <Z
            an error at commit,                  >PBESS <12CEZ <Z
            a function call,                     >F <EZ
            COPY ignores a Sync already sent,    >PBES <12G >cS <CZ
            COPY ignores a Sync sent later,      >Q <G >Sc <CZ
            COPY whose end was sent blind,       >PBEScSQ <12GCZ <CZ
            two COPYs in a query,                >Qc <GCG >Sc <CZ
            COPY that fails before its end,      >PBES <12GE >cS <Z
            COPY that fails before it reads,     >PBES <12GEZ
            COPY that fails with a query behind, >PBEScSQ <12GEZZ <CZ
            the same with a batch behind,        >PBEScSPBES <12GEZZ <12CZ
            the same in the simple protocol,     >QSScQ <GEZZZ <CZ
            a second COPY that never starts,     >QcQc <GCZ <EZ
            a CopyDone with no COPY,             >QcQ <CZG >Sf <EZ
            """)
    void theSessionIsIdleAfterTheLastAnswerAndNotBefore(String name, String conversation) {
        String[] turns = conversation.split(" ", -1);
        for (int turn = 0; turn < turns.length; turn++) {
            for (int i = 1; i < turns[turn].length(); i++) {
                assertThat(pipeline.isIdle()).as("%s, at %s", name, turns[turn]).isEqualTo(turn == 0 && i == 1);
                if (turns[turn].startsWith(">")) {
                    send(turns[turn].charAt(i), "", Plan.PLAIN);
                } else {
                    answer(turns[turn].substring(i, i + 1));
                }
            }
        }
        assertThat(pipeline.isIdle()).isTrue();
    }

    @Test
    void eachTagOfAQueryBelongsToTheNextStatement() {
        send('Q', "", planOf(1, LISTEN));

        assertThat(pipeline.currentStep()).isEqualTo(Plan.Step.PLAIN);
        answer("C");
        assertThat(pipeline.currentStep()).isEqualTo(LISTEN);
        answer("C");
        assertThat(pipeline.currentStep()).isEqualTo(Plan.Step.PLAIN);
    }

    @Test
    void aPortalKeepsThePlanItWasBoundToUntilTheTransactionEnds() {
        send('P', "", planOf(0, LISTEN));
        send('B', "", Plan.PLAIN);
        send('P', "", Plan.PLAIN);
        send('E', "", Plan.PLAIN);
        send('S', "", Plan.PLAIN);

        answer("121");
        assertThat(pipeline.currentStep()).isEqualTo(LISTEN);
        answer("CZ");
        assertThat(pipeline.possible().ofPortal("")).containsExactly(Command.OTHER);
    }

    @Test
    void aStatementOutlivesAFailedParseButNotDeallocateAll() {
        Command execute = new Command.Execute("s");
        for (Plan plan : List.of(planOf(0, LISTEN), Plan.PLAIN)) {
            send('P', "s", plan);
            send('S', "", Plan.PLAIN);
        }

        answer("1ZEZ");
        assertThat(pipeline.resolve(execute)).isEqualTo(LISTEN.command());
        pipeline.commandCompleted("DEALLOCATE ALL");
        assertThat(pipeline.resolve(execute)).isEqualTo(Command.OTHER);
    }

    @Test
    void noAnswerIsAwaitedFromAServerThatWaitsForCopyData() {
        send('Q', "", Plan.PLAIN);
        assertThat(pipeline.awaitsAnswers()).isTrue();
        answer("G");
        assertThat(pipeline.awaitsAnswers()).isFalse();
    }

    @Test
    void deallocateFreesThePlanOfItsStatement() {
        send('P', "s", planOf(0, LISTEN));
        send('S', "", Plan.PLAIN);
        answer("1Z");
        assertThat(pipeline.footprint()).isPositive();

        send('Q', "", planOf(0, new Plan.Step(new Command.Deallocate("s"), Plan.Form.AS_WRITTEN)));
        answer("CZ");

        assertThat(pipeline.resolve(new Command.Execute("s"))).isEqualTo(Command.OTHER);
        assertThat(pipeline.footprint()).isZero();
    }

    @Test
    void aRequestThatAFailedCopyMayOrMayNotHaveSkippedIsRefused() {
        "PBEScQS".chars().forEach(type -> send((char) type, "", Plan.PLAIN));

        assertThatThrownBy(() -> answer("12GE")).hasMessageContaining("Send Sync after CopyDone");
    }

    private static Plan planOf(int index, Plan.Step step) {
        return new Plan(Map.of(index, step), Rewrite.Positions.UNCHANGED, 400);
    }

    private void send(char type, String statement, Plan plan) {
        Request request = new Request(type, Request.Origin.CLIENT, new Subscription.Mark(0, 0));
        request.statement = statement;
        request.plan = plan;
        pipeline.sent(request);
    }

    private void answer(String types) {
        types.chars().forEach(type -> {
            switch (type) {
                case '1' -> pipeline.answered('P');
                case '2' -> pipeline.answered('B');
                case 'n' -> pipeline.answered('D');
                case 'C' -> pipeline.commandCompleted("SELECT 1");
                case 'G' -> pipeline.copyStarted();
                case 'E' -> pipeline.failed();
                default -> pipeline.ready(type == 'z' ? TransactionStatus.IN_TRANSACTION : TransactionStatus.IDLE);
            }
        });
    }
}
